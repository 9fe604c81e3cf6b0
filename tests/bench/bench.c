/* ninebench bench: the full comparison, and its report in every form. */
#include "base/folder.h"
#include "commands.h"
#include "report/report.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The offered rates are ones that every stage can carry, so that latencies can be compared. */
static const struct scenario scenarios[] = {
    {"ping-pong", "Echo ping-pong",
     .load = {SHAPE_ECHO, 200, .payload = 64, .window = 1, .rate = 10000}},
    {"bulk", "Echo bulk", .load = {SHAPE_ECHO, 4, .payload = 65536, .window = 4, .rate = 2000}},
    {"idle", "Idle scaling", .series = SERIES_IDLE,
     .load = {SHAPE_ECHO, 1, .idle = 10000, .payload = 64, .window = 1}},
    {"storm", "Connection storm", .load = {SHAPE_STORM, 900, .payload = 64, .window = 1}},
    {"slow", "Slow work",
     .load = {SHAPE_ECHO, 50, .payload = 64, .window = 1, .rate = 5000,
              .interference = INTERFERENCE_SLOW},
     .launch = {.threads = 4, .flags = "--slow-ms 20"}},
    {"pairs", "MQTT point-to-point",
     .load = {SHAPE_PAIRS, 50, .payload = 64, .window = 16, .qos = 1, .rate = 10000}},
    {"fan-out", "MQTT fan-out",
     .load = {SHAPE_FAN_OUT, 200, .payload = 64, .window = 32, .rate = 20000}},
    {"fan-in", "MQTT fan-in",
     .load = {SHAPE_FAN_IN, 200, .payload = 64, .window = 16, .rate = 10000}},
};

static const struct scenario loop_scenarios[] = {
    {"echo-loops", "Echo against loops", .series = SERIES_ECHO_LOOPS,
     .load = {SHAPE_ECHO, 200, .payload = 64, .window = 1, .seconds = 0.3}},
    {"mqtt-loops", "MQTT against loops", .series = SERIES_MQTT_LOOPS,
     .load = {SHAPE_PAIRS, 200, .payload = 64, .window = 4, .seconds = 0.3}},
};

static bool has_taker(const struct study *study, const struct scenario *scenario)
{
    for (size_t i = 0; i < study->contender_count; i++) {
        if (scenario_suits(scenario, &study->contenders[i]))
            return true;
    }
    return false;
}

static void add_idle_steps(struct study *study, struct scenario scenario)
{
    static const size_t tenths[] = {0, 1, 5, 10};
    scenario.scaled_down = machine_fit(study->machine, &scenario.load);
    size_t most = scenario.load.idle;
    for (size_t i = 0; i < COUNT_OF(tenths); i++) {
        size_t idle = most * tenths[i] / 10;
        if (i > 0 && idle == scenario.load.idle)
            continue;
        scenario.load.idle = idle;
        text_set(scenario.name, sizeof scenario.name, "idle-%zu", idle);
        study_add_scenario(study, scenario);
    }
}

/* Without the CPUs to show anything, these run only when they are asked for by name. */
static void add_loop_steps(const struct options *options, struct study *study)
{
    struct placement placement = machine_divide(&options->machine, 0);
    if (!options_select(options, "loops") ||
        (options->only == NULL && !placement_can_scale(&placement)))
        return;
    for (size_t i = 0; i < COUNT_OF(loop_scenarios); i++) {
        if (!has_taker(study, &loop_scenarios[i]))
            continue;
        struct scenario steps[MAX_LOOP_STEPS];
        size_t count = options_loop_steps(options, loop_scenarios[i], steps);
        for (size_t step = 0; step < count; step++)
            study_add_scenario(study, steps[step]);
    }
}

static void add_scenarios(const struct options *options, struct study *study)
{
    options_check_only(options, "ping-pong,bulk,idle,storm,slow,pairs,fan-out,fan-in,loops");
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        struct scenario scenario = scenarios[i];
        bool is_idle = scenario.series == SERIES_IDLE;
        if (!options_select(options, scenario.name) || !has_taker(study, &scenario))
            continue;
        scenario.load.seconds = is_idle ? 0.15 : 0.3;
        scenario = options_apply(options, scenario);
        if (is_idle)
            add_idle_steps(study, scenario);
        else
            study_add_scenario(study, scenario);
    }
    add_loop_steps(options, study);
    if (study->scenario_count == 0)
        fatal(
            "none of these servers can take --only %s: a scenario needs a server of its protocol, "
            "and loops needs stage 7, 8 or 9, or a command with {threads}",
            options->only);
}

static const struct {
    enum series_kind series;
    const char *file;
    void (*write)(FILE *out, const struct report *report);
} charts[] = {
    {SERIES_IDLE, "idle-scaling.svg", report_write_idle_chart},
    {SERIES_IDLE, "idle-close-up.svg", report_write_idle_close_up},
    {SERIES_ECHO_LOOPS, "echo-loops.svg", report_write_echo_loops_chart},
    {SERIES_MQTT_LOOPS, "mqtt-loops.svg", report_write_mqtt_loops_chart},
};

static void write_file(const char *folder, const char *name, const struct report *report,
                       void (*write)(FILE *out, const struct report *report))
{
    char path[PATH_MAX];
    text_set(path, sizeof path, "%s/%s", folder, name);
    FILE *out = fopen(path, "we");
    if (out == NULL)
        fatal("cannot write %s: %s", path, strerror(errno));
    write(out, report);
    bool failed = ferror(out) != 0;
    if (fclose(out) != 0 || failed)
        fatal("cannot write %s: %s", path, strerror(errno));
    printf("Wrote %s\n", path);
}

int command_bench(const struct options *options)
{
    struct study *study = options_create_study(options, 3);
    if (options->stages_given || !options_name_servers(options))
        options_add_stages(options, study);
    options_add_peers(options, study);
    add_scenarios(options, study);
    folder_make(options->out);
    struct report report = {.study = study, .command_line = options->command_line};
    machine_describe(&report.facts, options->root);
    machine_explain_placement(study->machine, 0, report.placement, sizeof report.placement);
    for (size_t i = 0; i < study->contender_count; i++) {
        if (study->contenders[i].command[0] == '\0')
            text_set(report.placement, sizeof report.placement,
                     "A server given by address runs on whichever CPUs it was started on, and its "
                     "CPU and memory are not measured.");
    }

    study_run(study);
    report_write_table(stdout, &report);
    write_file(options->out, "results.csv", &report, report_write_csv);
    write_file(options->out, "results.json", &report, report_write_json);
    for (size_t i = 0; i < COUNT_OF(charts); i++) {
        if (report_has_series(study, charts[i].series))
            write_file(options->out, charts[i].file, &report, charts[i].write);
    }
    write_file(options->out, "report.html", &report, report_write_html);

    size_t faults = study_count_faults(study);
    if (faults > 0)
        printf("FAILED: runs with a fault: %zu.\n", faults);
    free(study);
    return faults == 0 ? 0 : 1;
}

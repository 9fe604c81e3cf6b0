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
    {"idle", "Idle scaling", .load = {SHAPE_ECHO, 1, .idle = 10000, .payload = 64, .window = 1}},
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

static bool has_taker(const struct study *study, const struct scenario *scenario)
{
    for (size_t i = 0; i < study->contender_count; i++) {
        if (contender_speaks(&study->contenders[i], load_protocol(&scenario->load)))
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

static void add_scenarios(const struct options *options, struct study *study)
{
    options_check_only(options, "ping-pong,bulk,idle,storm,slow,pairs,fan-out,fan-in");
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        struct scenario scenario = scenarios[i];
        bool is_idle = strcmp(scenario.name, "idle") == 0;
        if (!options_select(options, scenario.name) || !has_taker(study, &scenario))
            continue;
        scenario.load.seconds = is_idle ? 0.15 : 0.3;
        scenario = options_apply(options, scenario);
        if (is_idle)
            add_idle_steps(study, scenario);
        else
            study_add_scenario(study, scenario);
    }
    if (study->scenario_count == 0)
        fatal("none of these servers speaks the protocol of --only %s", options->only);
}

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
    if (report_count_idle_steps(study) > 1)
        write_file(options->out, "idle-scaling.svg", &report, report_write_idle_chart);
    write_file(options->out, "report.html", &report, report_write_html);

    size_t faults = study_count_faults(study);
    if (faults > 0)
        printf("FAILED: runs with a fault: %zu.\n", faults);
    free(study);
    return faults == 0 ? 0 : 1;
}

/* ninebench target broker: stage 09 beside other brokers. Stage 09 is always a study's first
 * contender, and the first peer is the rival for the parts that take only one. */
#include "targets/target.h"

#include <math.h>
#include <stdlib.h>

static const struct {
    const char *name;
    struct load load;
} loads[] = {
    {"many-pairs", {SHAPE_PAIRS, 500, .payload = 16, .window = 1, .qos = 1}},
    {"pairs-qos0", {SHAPE_PAIRS, 50, .payload = 64, .window = 64}},
    {"pairs-qos1", {SHAPE_PAIRS, 50, .payload = 64, .window = 16, .qos = 1}},
    {"fan-out-qos0", {SHAPE_FAN_OUT, 500, .payload = 64, .window = 32}},
    {"fan-out-qos1", {SHAPE_FAN_OUT, 500, .payload = 64, .window = 16, .qos = 1}},
    {"fan-in", {SHAPE_FAN_IN, 200, .payload = 64, .window = 16}},
    {"large", {SHAPE_FAN_OUT, 50, .payload = 16384, .window = 8}},
};
enum {
    PAIRS_QOS_0 = 1,
    ALL_PEERS = MAX_CONTENDERS
};

static struct scenario make_scenario(const struct judge *judge, size_t index)
{
    struct scenario scenario = {
        .title = loads[index].name, .load = loads[index].load, .launch = {.threads = 1, .cpus = 1}};
    text_set(scenario.name, sizeof scenario.name, "%s", loads[index].name);
    scenario.load.seconds = 0.5;
    return options_apply(judge->options, scenario);
}

static struct study *make_study(const struct judge *judge, size_t most_peers)
{
    struct study *study = options_create_study(judge->options, 3);
    study_add_contender(study, contender_stage(judge->options->root, 9));
    options_add_peers(judge->options, study);
    if (study->contender_count > 1 + most_peers)
        study->contender_count = 1 + most_peers;
    return study;
}

/* Those that --only names, or all seven. */
static void add_loads(const struct judge *judge, struct study *study)
{
    bool some_named = false;
    for (size_t i = 0; i < COUNT_OF(loads); i++)
        some_named |= options_select(judge->options, loads[i].name);
    for (size_t i = 0; i < COUNT_OF(loads); i++) {
        if (!some_named || options_select(judge->options, loads[i].name))
            study_add_scenario(study, make_scenario(judge, i));
    }
}

static bool has_peer(struct judge *judge, const struct study *study, const char *part)
{
    if (study->contender_count == 1)
        text_append(judge->verdicts, sizeof judge->verdicts,
                    "%-6s  %s: not judged without a peer; name one with --broker\n", "-", part);
    return study->contender_count > 1;
}

static double ours(const struct study *study, size_t row, enum metric metric)
{
    return cell_median(&study->cells[row][0], metric);
}

/* The lowest figure of any peer. NaN if one has none, since that might have been the lowest. */
static double best_peer(const struct study *study, size_t row, enum metric metric)
{
    double best = INFINITY;
    for (size_t i = 1; i < study->contender_count; i++) {
        double figure = cell_median(&study->cells[row][i], metric);
        best = isnan(figure) || figure < best ? figure : best;
    }
    return best;
}

static void judge_cpu(struct judge *judge)
{
    struct study *study = make_study(judge, ALL_PEERS);
    add_loads(judge, study);
    judge_run(judge, study);
    double logarithms = 0;
    bool compared = has_peer(judge, study, "cpu");
    for (size_t i = 0; compared && i < study->scenario_count; i++) {
        double ratio = best_peer(study, i, METRIC_CPU) / ours(study, i, METRIC_CPU);
        logarithms += log(ratio);
        judge_verdict(judge, ratio >= 1.2,
                      "%s: the better peer spends %s x our CPU (%s against %s); at least 1.2",
                      study->scenarios[i].name, format_number(ratio).text,
                      format_time(best_peer(study, i, METRIC_CPU)).text,

                      words_median_and_spread(&study->cells[i][0], METRIC_CPU).text);
    }
    double mean = exp(logarithms / (double)study->scenario_count);
    if (compared && study->scenario_count == COUNT_OF(loads))
        judge_verdict(judge, mean >= 2, "geometric mean of the seven: %s x; at least 2.0",
                      format_number(mean).text);
    free(study);
}

/* Has each load twice, so that a load's two variants run back to back. */
static struct study *make_twin_study(const struct judge *judge)
{
    struct study *study = make_study(judge, 0);
    add_loads(judge, study);
    size_t count = study->scenario_count;
    study->scenario_count = 2 * count;
    for (size_t i = count; i-- > 0;) {
        study->scenarios[2 * i + 1] = study->scenarios[i];
        study->scenarios[2 * i] = study->scenarios[2 * i + 1];
    }
    return study;
}

static void judge_mqtt_5(struct judge *judge)
{
    struct study *study = make_twin_study(judge);
    for (size_t i = 0; i < study->scenario_count; i++)
        study->scenarios[i].load.version_5 = i % 2 == 1;
    judge_run(judge, study);
    for (size_t i = 0; i < study->scenario_count; i += 2) {
        double ratio = ours(study, i + 1, METRIC_CPU) / ours(study, i, METRIC_CPU);
        judge_verdict(judge, ratio <= 1.15, "%s: MQTT 5 costs %s x our 3.1.1; at most 1.15",
                      study->scenarios[i].name, format_number(ratio).text);
    }
    free(study);
}

/* With all four on one CPU, the difference is what it costs to pass messages between loops. */
static void judge_four_loops(struct judge *judge)
{
    struct study *study = make_twin_study(judge);
    for (size_t i = 0; i < study->scenario_count; i++)
        study->scenarios[i].launch.threads = i % 2 == 1 ? 4 : 1;
    printf("Each load runs with one loop, and then with four on the same CPU.\n");
    judge_run(judge, study);
    for (size_t i = 0; i < study->scenario_count; i += 2) {
        double ratio = ours(study, i + 1, METRIC_CPU) / ours(study, i, METRIC_CPU);
        judge_verdict(judge, ratio <= 1.4, "%s: four loops cost %s x the CPU of one; at most 1.4",
                      study->scenarios[i].name, format_number(ratio).text);
    }
    free(study);
}

static void judge_two_workers(struct judge *judge)
{
    struct study *study = make_study(judge, 1);
    add_loads(judge, study);
    for (size_t i = 0; i < study->scenario_count; i++)
        study->scenarios[i].launch = (struct launch){.threads = 2, .cpus = 2};
    char placement[SENTENCE_SIZE];
    machine_explain_placement(study->machine, 2, placement, sizeof placement);
    printf("\nTwo worker threads each. %s\n", placement);
    judge_run(judge, study);
    for (size_t i = 0; i < study->scenario_count && has_peer(judge, study, "two-workers"); i++) {
        double ratio = best_peer(study, i, METRIC_CPU) / ours(study, i, METRIC_CPU);
        judge_verdict(judge, ratio > 1, "%s, two workers: %s spends %s x our CPU; more than 1",
                      study->scenarios[i].name, study->contenders[1].name,
                      format_number(ratio).text);
    }
    free(study);
}

/* Finds the rival's top rate for each load, and sets the scenario to half of it. */
static void pace_by_rival(struct judge *judge, struct study *study)
{
    struct study *top = options_create_study(judge->options, 3);
    study_add_contender(top, study->contenders[1]);
    add_loads(judge, top);
    judge_run(judge, top);
    for (size_t i = 0; i < top->scenario_count; i++) {
        double rate = cell_median(&top->cells[i][0], METRIC_RATE);
        struct scenario scenario = top->scenarios[i];
        scenario.load.paced_only = true;
        scenario.load.rate = round(rate / 2);
        if (scenario.load.rate > 0)
            study_add_scenario(study, scenario);
    }
    free(top);
}

static void judge_latency(struct judge *judge)
{
    struct study *study = make_study(judge, 1);
    if (has_peer(judge, study, "latency")) {
        pace_by_rival(judge, study);
        judge_run(judge, study);
    }
    for (size_t i = 0; i < study->scenario_count; i++) {
        bool late =
            cell_generator_late(&study->cells[i][0]) || cell_generator_late(&study->cells[i][1]);
        judge_verdict(judge, ours(study, i, METRIC_P99) <= best_peer(study, i, METRIC_P99),
                      "%s at %s/s: our p99 is %s, %s's %s; no worse%s", study->scenarios[i].name,
                      format_count(study->scenarios[i].load.rate).text,
                      format_time(ours(study, i, METRIC_P99)).text, study->contenders[1].name,
                      format_time(best_peer(study, i, METRIC_P99)).text,
                      late ? " (the generator ran late)" : "");
    }
    free(study);
}

static const struct scenario idle_scenario = {
    "idle", "idle",
    .load = {SHAPE_PAIRS, 1, .idle = 10000, .payload = 64, .window = 1, .seconds = 0.1},
    .launch = {.threads = 1, .cpus = 1}};

static void judge_idle(struct judge *judge)
{
    struct study *study = make_study(judge, ALL_PEERS);
    study_add_scenario(study, options_apply(judge->options, idle_scenario));
    judge_run(judge, study);
    judge_verdict(judge, ours(study, 0, METRIC_MEMORY) <= 1000,
                  "%s bytes for each of %s idle subscribed clients; at most 1,000",
                  format_count(ours(study, 0, METRIC_MEMORY)).text,
                  format_count((double)study->scenarios[0].load.idle).text);
    for (size_t i = 1; i < study->contender_count; i++) {
        double theirs = cell_median(&study->cells[0][i], METRIC_CONNECT_CPU);
        judge_verdict(judge, ours(study, 0, METRIC_CONNECT_CPU) < theirs,
                      "a client connects and subscribes for %s of our CPU, %s of %s's; less",
                      format_time(ours(study, 0, METRIC_CONNECT_CPU)).text,
                      format_time(theirs).text, study->contenders[i].name);
    }
    free(study);
}

static void judge_deep_idle(struct judge *judge)
{
    struct scenario idle = idle_scenario;
    idle.load.deep_idle = true;
    struct study *study = make_study(judge, 0);
    study_add_scenario(study, options_apply(judge->options, idle));
    judge_run(judge, study);
    judge_verdict(judge, ours(study, 0, METRIC_MEMORY) <= 1000,
                  "%s bytes for each idle subscriber to plant/N/sensor/temp; at most 1,000",
                  format_count(ours(study, 0, METRIC_MEMORY)).text);
    free(study);
}

static void judge_subscriptions(struct judge *judge)
{
    struct study *study = make_study(judge, 0);
    struct scenario scenario = make_scenario(judge, PAIRS_QOS_0);
    for (scenario.load.unrelated = 1000; scenario.load.unrelated <= 1000000;
         scenario.load.unrelated *= 10)
        study_add_scenario(study, scenario);
    judge_run(judge, study);
    double worst = 0;
    for (size_t i = 1; i < study->scenario_count; i++) {
        double ratio = ours(study, i, METRIC_CPU) / ours(study, 0, METRIC_CPU);
        worst = isnan(ratio) || ratio > worst ? ratio : worst;
    }
    judge_verdict(judge, worst <= 1.5,
                  "up to 1,000,000 unrelated subscriptions, a publish costs at worst %s x what it "
                  "does with 1,000; at most 1.5",
                  format_number(worst).text);
    free(study);
}

void target_broker(struct judge *judge)
{
    static const struct {
        const char *name;
        void (*measure)(struct judge *judge);
    } parts[] = {{"cpu", judge_cpu},
                 {"mqtt5", judge_mqtt_5},
                 {"two-workers", judge_two_workers},
                 {"four-loops", judge_four_loops},
                 {"latency", judge_latency},
                 {"idle", judge_idle},
                 {"deep-idle", judge_deep_idle},
                 {"subscriptions", judge_subscriptions}};
    char known[SENTENCE_SIZE] = "";
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        text_append(known, sizeof known, "%s%s", i > 0 ? "," : "", parts[i].name);
    for (size_t i = 0; i < COUNT_OF(loads); i++)
        text_append(known, sizeof known, ",%s", loads[i].name);
    options_check_only(judge->options, known);

    bool measured = false;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (options_select(judge->options, parts[i].name)) {
            printf("\n== %s ==\n", parts[i].name);
            parts[i].measure(judge);
            measured = true;
        }
    }
    if (!measured)
        judge_cpu(judge); /* --only named loads alone */
}

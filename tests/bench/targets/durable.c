/* The parts of `ninebench target store` in which the clients stay connected: what durability costs
 * in CPU, in time, and in syncs. Each figure is a ratio within one round, since a disk's speed can
 * change from one second to the next. */
#include "targets/counts.h"
#include "targets/target.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum {
    BARE_RECORD_BYTES = 120,
    RETAINED_COUNT = 50,
    RETAINED_GAP_MS = 50,
    PROMISED_SYNC_MS = 1000, /* notes/store.md says that they are synced within this time */
};

const char *durable_flags(const struct options *options, char flags[COMMAND_SIZE])
{
    const char *folder = scratch_create(options->out);
    text_append(flags, COMMAND_SIZE, " --sync always --data-dir ");
    shell_append_quoted(flags, COMMAND_SIZE, folder);
    return folder;
}

static struct scenario stored_pairs(const struct options *options, size_t pairs, size_t window)
{
    const struct scenario scenario = {"stored pairs", "stored pairs",
                                      .load = {SHAPE_PAIRS, pairs, .payload = 64, .window = window,
                                               .qos = 1, .stored = true, .seconds = 0.5},
                                      .launch = {.threads = 1, .cpus = 1}};
    return options_apply(options, scenario);
}

/* Returns the metric, or NaN if the run went wrong. */
static double run_once(struct judge *judge, struct scenario scenario, bool durable,
                       enum metric metric)
{
    const struct options *options = judge->options;
    char flags[COMMAND_SIZE] = "";
    if (durable)
        durable_flags(options, flags);
    scenario.launch.flags = flags;
    const struct contender broker = contender_stage(options->root, 9);
    const struct result result =
        trial_run(&options->machine, &broker, &scenario, durable ? options->profiler : NULL);
    if (result.outcome != OUTCOME_OK)
        judge_verdict(judge, false, "%s: %s", scenario.name, result.problem.text);
    return result.metrics[metric];
}

static size_t round_count(const struct judge *judge)
{
    return (size_t)options_number(judge->options, SET_REPEAT, 3);
}

void durable_judge_pairs(struct judge *judge)
{
    const struct scenario scenario = stored_pairs(judge->options, 50, 16);
    printf("\n%zu pairs, QoS 1, %zu in flight, stored sessions. Server CPU for a delivery:\n"
           "%12s %12s\n",
           scenario.load.connections, scenario.load.window, "in memory", "synced");
    double in_memory[MAX_REPEAT], synced[MAX_REPEAT], ratios[MAX_REPEAT];
    const size_t rounds = round_count(judge);
    for (size_t i = 0; i < rounds; i++) {
        in_memory[i] = run_once(judge, scenario, false, METRIC_CPU);
        synced[i] = run_once(judge, scenario, true, METRIC_CPU);
        ratios[i] = synced[i] / in_memory[i];
        printf("%12s %12s\n", format_time(in_memory[i]).text, format_time(synced[i]).text);
    }
    const double ratio = judge_median(ratios, rounds);
    judge_verdict(
        judge, ratio <= 1.6,
        "a synced delivery costs %s x the CPU of one in memory (%s against %s); at most 1.6",
        format_number(ratio).text, format_time(judge_median(synced, rounds)).text,
        format_time(judge_median(in_memory, rounds)).text);
}

/* How many times a second a program that does nothing else can append a record and sync it. */
static double bare_sync_rate(const struct options *options, double seconds)
{
    static const uint8_t record[BARE_RECORD_BYTES] = {1};
    char path[PATH_MAX];
    text_set(path, sizeof path, "%s/bare", scratch_create(options->out));
    const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    const int64_t start = clock_now();
    double count = 0;
    do {
        if (fd < 0 || write(fd, record, sizeof record) < 0 || fdatasync(fd) < 0)
            fatal("cannot write and sync %s: %s", path, strerror(errno));
        count++;
    } while (clock_now() - start < clock_from_seconds(seconds));
    const double rate = count * 1e9 / (double)(clock_now() - start);
    close(fd);
    return rate;
}

void durable_judge_lone(struct judge *judge)
{
    const struct scenario scenario = stored_pairs(judge->options, 1, 1);
    printf("\nOne pair with %zu in flight, beside a loop that only appends %d bytes and syncs:\n"
           "%12s %12s\n",
           scenario.load.window, BARE_RECORD_BYTES, "syncs/s", "messages/s");
    double bare[MAX_REPEAT], ours[MAX_REPEAT], ratios[MAX_REPEAT];
    const size_t rounds = round_count(judge);
    for (size_t i = 0; i < rounds; i++) {
        bare[i] = bare_sync_rate(judge->options, scenario.load.seconds);
        ours[i] = run_once(judge, scenario, true, METRIC_RATE);
        ratios[i] = ours[i] / bare[i];
        printf("%12s %12s\n", format_count(bare[i]).text, format_count(ours[i]).text);
    }
    const double ratio = judge_median(ratios, rounds);
    judge_verdict(
        judge, ratio >= 0.7,
        "lone messages run at %s x the rate of bare syncs (%s/s against %s/s); at least 0.7",
        format_number(ratio).text, format_count(judge_median(ours, rounds)).text,
        format_count(judge_median(bare, rounds)).text);
}

/* Returns once the last of them is due to have been synced. */
static int publish_retained(const struct trial *trial)
{
    struct client client;
    const struct mqtt_connect connect = {.version = MQTT_3_1_1, .client_id = "thermometer"};
    const struct mqtt_publish publish = {
        .topic = mqtt_text("hall/temp"), .retain = true, .payload.size = 2};
    int result = client_join(&client, &trial->server.address, 5 * SECOND, &connect, NULL);
    for (int i = 0; i < RETAINED_COUNT && result == 0; i++) {
        memset(mqtt_put_publish(&client.output, connect.version, &publish), '0' + i % 10,
               publish.payload.size);
        result = client_flush(&client);
        clock_sleep(RETAINED_GAP_MS * MILLISECOND);
    }
    clock_sleep(PROMISED_SYNC_MS * MILLISECOND);
    client_close(&client);
    return result;
}

void durable_judge_retained(struct judge *judge)
{
    const struct options *options = judge->options;
    char flags[COMMAND_SIZE] = "";
    char environment[COMMAND_SIZE];
    struct call_counts *counts = counts_share(durable_flags(options, flags), environment);
    const struct scenario scenario = {
        .load = {SHAPE_PAIRS, 1, .payload = 64, .window = 1, .patience = 5},
        .launch = {.flags = flags, .environment = environment}};
    const struct contender broker = contender_stage(options->root, 9);

    struct trial trial;
    trial_begin(&trial, &options->machine, &broker, &scenario);
    counts->syncs = 0;
    const int error = trial_is_well(&trial) ? publish_retained(&trial) : 0;
    if (error < 0)
        problem_set(&trial.result.problem, -error, "%s", client_explain(error));
    const unsigned long long syncs = counts->syncs;
    const struct result result = trial_end(&trial);
    counts_release(counts);

    /* One sync for each period that has begun. None at all would mean that they are not safe. */
    const unsigned most = RETAINED_COUNT * RETAINED_GAP_MS / PROMISED_SYNC_MS + 1;
    if (result.outcome != OUTCOME_OK)
        judge_verdict(judge, false, "retained: %s", result.problem.text);
    else
        judge_verdict(judge, syncs >= 1 && syncs <= most,
                      "%d retained QoS 0 publishes, %d ms apart, took %llu syncs; 1 to %u",
                      RETAINED_COUNT, RETAINED_GAP_MS, syncs, most);
}

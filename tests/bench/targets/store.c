/* ninebench target store: how fast stage 09 takes a queue of messages to disk, and gets it back
 * after kill -9. Every queue is then delivered and checked. The other parts are in durable.c. */
#include "base/folder.h"
#include "run/usage.h"
#include "targets/target.h"

#include <math.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    PUBLISHERS = 50,
    TMPFS_TYPE = 0x01021994 /* from statfs(2) */
};

enum figure {
    FILL_TIME,
    RESTART_TIME,
    RESTART_MEMORY,
    RESTART_USER_TIME, /* the part of its CPU that was not the kernel's */
    FIGURE_COUNT
};

/* The runs of one kind of queue. */
struct series {
    const char *name;
    bool durable;
    double messages;
    const char *flags;
    size_t run_count;
    double figures[FIGURE_COUNT][MAX_REPEAT]; /* NaN for a run that went wrong */
};

static void print_run(struct judge *judge, const struct series *series, const struct result *result,
                      const double figures[FIGURE_COUNT])
{
    if (result->outcome != OUTCOME_OK) {
        judge_verdict(judge, false, "%s: %s", series->name, result->problem.text);
        return;
    }
    printf("%-10s %10s %9s %11s %9s %9s %10s %10s\n", series->name,
           format_count(series->messages).text, format_time(figures[FILL_TIME]).text,
           format_count(result->metrics[METRIC_RATE]).text,
           format_time(result->metrics[METRIC_CPU]).text, format_time(figures[RESTART_TIME]).text,
           format_bytes(figures[RESTART_MEMORY]).text, format_count((double)result->checked).text);
}

/* In nanoseconds. It is field 14 of /proc/PID/stat, and our server's name has no space in it. */
static double user_time(pid_t pid)
{
    char path[32];
    char ticks[32] = "";
    text_set(path, sizeof path, "/proc/%d/stat", (int)pid);
    FILE *stat = fopen(path, "re");
    if (stat == NULL)
        return NAN;
    int field = 0;
    while (field < 14 && fscanf(stat, "%31s", ticks) == 1)
        field++;
    fclose(stat);
    return field == 14 ? strtod(ticks, NULL) * 1e9 / (double)sysconf(_SC_CLK_TCK) : NAN;
}

static void run_once(struct judge *judge, struct series *series)
{
    const struct options *options = judge->options;
    char flags[COMMAND_SIZE];
    text_set(flags, sizeof flags, "%s", series->flags);
    if (series->durable)
        durable_flags(options, flags);
    struct scenario scenario = {.load = {SHAPE_FAN_IN, PUBLISHERS, .payload = 64, .window = 64,
                                         .qos = 1, .stored = true, .patience = 30},
                                .launch.flags = flags};
    scenario.launch.threads = (size_t)options_number(options, SET_THREADS, 0);
    struct contender broker = contender_stage(options->root, 9);
    struct trial trial;
    double figures[FIGURE_COUNT] = {NAN, NAN, NAN, NAN};
    if (trial_begin(&trial, &options->machine, &broker, &scenario))
        traffic_subscribers_leave(trial.traffic);
    trial_start_profiler(&trial, &options->machine, options->profiler);
    trial_measure(&trial, &(struct phase){.messages = (uint64_t)series->messages / PUBLISHERS});
    trial_stop_profiler(&trial);
    figures[FILL_TIME] = (double)trial.tally.elapsed;
    if (series->durable && trial_crash(&trial, &options->machine, &scenario.launch)) {
        figures[RESTART_TIME] = (double)trial.server.start_time;
        figures[RESTART_USER_TIME] = user_time(trial.server.process.pid);
        figures[RESTART_MEMORY] = usage_memory(trial.server.process.pid);
    }
    trial_collect(&trial);
    struct result result = trial_end(&trial);

    print_run(judge, series, &result, figures);
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        series->figures[i][series->run_count] = result.outcome == OUTCOME_OK ? figures[i] : NAN;
    series->run_count++;
}

static double median(struct series *series, enum figure figure)
{
    return judge_median(series->figures[figure], series->run_count);
}

/* The limits are for a million messages, and scale with --messages. */
static void judge_backlog(struct judge *judge, struct series *synced, struct series *in_memory)
{
    double millions = synced->messages / 1e6;
    double time = median(synced, FILL_TIME);
    double share = median(in_memory, FILL_TIME) / time;
    judge_verdict(judge, time < 5e9 * millions, "%s synced messages took %s; under %s",
                  format_count(synced->messages).text, format_time(time).text,
                  format_time(5e9 * millions).text);
    judge_verdict(judge, share >= 0.5, "that is %s of the in-memory rate; at least 50%%",
                  format_percent(share).text);
    judge_verdict(judge, median(synced, RESTART_TIME) < 2e9 * millions,
                  "ready %s after a restart with them queued; under %s",
                  format_time(median(synced, RESTART_TIME)).text, format_time(2e9 * millions).text);
}

static void judge_growth(struct judge *judge, struct series *tenfold, struct series *synced)
{
    const double about_ten = 12;
    printf("\nOutside the kernel, the restarts took %s and %s of CPU.\n",
           format_time(median(synced, RESTART_USER_TIME)).text,
           format_time(median(tenfold, RESTART_USER_TIME)).text);
    for (enum figure figure = RESTART_TIME; figure <= RESTART_MEMORY; figure++) {
        double growth = median(tenfold, figure) / median(synced, figure);
        judge_verdict(judge, growth <= about_ten,
                      "ten times the backlog restarts in %s x the %s; about 10, at most 12",
                      format_number(growth).text, figure == RESTART_TIME ? "time" : "memory");
    }
}

static void judge_queues(struct judge *judge)
{
    const struct options *options = judge->options;
    double messages = floor(options_number(options, SET_MESSAGES, 1e6) / PUBLISHERS) * PUBLISHERS;
    const char *roomy = "--max-queue-bytes 32G --max-memory 64G";
    const char *flags = messages > 1e6 ? roomy : "";
    struct series in_memory = {"in memory", false, messages, .flags = flags};
    struct series synced = {"synced", true, messages, .flags = flags};
    struct series tenfold = {"tenfold", true, 10 * messages, .flags = roomy};
    printf("\n%d publishers, QoS 1, 64 B, 64 in flight, to a stored session that is away. The "
           "restart\n"
           "follows kill -9, so the log is still in the page cache.\n\n"
           "%-10s %10s %9s %11s %9s %9s %10s %10s\n",
           PUBLISHERS, "", "messages", "time", "messages/s", "CPU/msg", "restart", "memory",
           "checked");
    for (int run = 0; run < (int)options_number(options, SET_REPEAT, 3); run++) {
        if (options_select(options, "backlog"))
            run_once(judge, &in_memory);
        run_once(judge, &synced);
    }
    if (options_select(options, "backlog"))
        judge_backlog(judge, &synced, &in_memory);
    if (options_select(options, "tenfold")) {
        run_once(judge, &tenfold);
        judge_growth(judge, &tenfold, &synced);
    }
}

void target_store(struct judge *judge)
{
    const struct options *options = judge->options;
    options_check_only(options, "pairs,lone,retained,backlog,tenfold");
    folder_make(options->out);
    struct statfs disk;
    if (statfs(options->out, &disk) == 0 && disk.f_type == TMPFS_TYPE)
        fatal("%s is in memory, where a sync costs nothing: give --out a folder on a disk",
              options->out);

    if (options_select(options, "pairs"))
        durable_judge_pairs(judge);
    if (options_select(options, "lone"))
        durable_judge_lone(judge);
    if (options_select(options, "retained"))
        durable_judge_retained(judge);
    if (options_select(options, "backlog") || options_select(options, "tenfold"))
        judge_queues(judge);
}

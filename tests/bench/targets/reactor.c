/* ninebench target reactor: what stage 08's library costs beyond the kernel's own work. */
#include "targets/counts.h"
#include "targets/target.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct scenario echo = {
    "echo", "Echo", .load = {SHAPE_ECHO, 200, .payload = 64, .window = 1, .seconds = 1},
    .launch = {.threads = 1, .cpus = 1}};

static void judge_cpu(struct judge *judge)
{
    char self[PATH_MAX];
    target_find_self(self);
    struct contender bare = {.name = "bare epoll loop", .protocol = PROTOCOL_ECHO};
    shell_append_quoted(bare.command, sizeof bare.command, self);
    text_append(bare.command, sizeof bare.command, " bare-echo 0");

    struct study *study = options_create_study(judge->options, 9);
    study_add_contender(study, contender_stage(judge->options->root, 8));
    study_add_contender(study, bare);
    study_add_scenario(study, options_apply(judge->options, echo));
    judge_run(judge, study);
    double ours = cell_median(&study->cells[0][0], METRIC_CPU);
    double yardstick = cell_median(&study->cells[0][1], METRIC_CPU);
    judge_verdict(judge, ours / yardstick <= 1.10,
                  "CPU per echo is %s x the bare loop's (%s against %s); at most 1.10",
                  format_number(ours / yardstick).text,
                  words_median_and_spread(&study->cells[0][0], METRIC_CPU).text,
                  words_median_and_spread(&study->cells[0][1], METRIC_CPU).text);
    free(study);
}

/* A pool grows until it has served the busiest turn, in which every client has sent. Left to
 * chance, that turn may come after the warm-up. So the server is frozen while they all send. */
static void cause_busiest_turn(struct trial *trial)
{
    if (!trial_is_well(trial))
        return;
    kill(trial->server.process.pid, SIGSTOP);
    trial_play(trial, &(struct phase){.seconds = 0.05, .abandon = true});
    kill(trial->server.process.pid, SIGCONT);
}

static void judge_calls(struct judge *judge)
{
    char environment[COMMAND_SIZE];
    struct call_counts *counts = counts_share(scratch_create(NULL), environment);
    struct contender stage = contender_stage(judge->options->root, 8);
    struct scenario scenario = options_apply(judge->options, echo);
    scenario.launch.environment = environment;
    machine_fit(&judge->options->machine, &scenario.load);

    struct trial trial;
    trial_begin(&trial, &judge->options->machine, &stage, &scenario);
    cause_busiest_turn(&trial);
    trial_warm_up(&trial);
    /* Accepting takes both kinds of call, so a zero here means that the counting is broken. */
    bool counting = atomic_exchange(&counts->allocations, 0) > 0;
    counting &= atomic_exchange(&counts->epoll_ctls, 0) > 0;
    trial_play(&trial, &(struct phase){.seconds = scenario.load.seconds});
    double allocations = (double)counts->allocations;
    double epoll_ctls = (double)counts->epoll_ctls;
    struct result result = trial_end(&trial);
    counts_release(counts);

    if (result.outcome != OUTCOME_OK || !counting)
        judge_verdict(judge, false, "calls could not be counted: %s",
                      result.outcome != OUTCOME_OK ? result.problem.text
                                                   : "LD_PRELOAD had no effect");
    else
        judge_verdict(judge, allocations == 0 && epoll_ctls == 0,
                      "%s allocations and %s epoll_ctl calls in %s echoes; none of either",
                      format_count(allocations).text, format_count(epoll_ctls).text,
                      format_count((double)trial.tally.delivered).text);
}

static void judge_memory(struct judge *judge)
{
    struct scenario idle = {
        "idle", "Idle",
        .load = {SHAPE_ECHO, 1, .idle = 10000, .payload = 64, .window = 1, .seconds = 0.1},
        .launch = echo.launch};
    struct study *study = options_create_study(judge->options, 3);
    study_add_contender(study, contender_stage(judge->options->root, 8));
    study_add_scenario(study, options_apply(judge->options, idle));
    judge_run(judge, study);
    double bytes = cell_median(&study->cells[0][0], METRIC_MEMORY);
    judge_verdict(judge, bytes <= 512, "%s bytes for each of %s idle connections; at most 512",
                  format_count(bytes).text,
                  format_count((double)study->scenarios[0].load.idle).text);
    free(study);
}

void target_reactor(struct judge *judge)
{
    options_check_only(judge->options, "cpu,calls,memory");
    if (options_select(judge->options, "cpu"))
        judge_cpu(judge);
    if (options_select(judge->options, "calls"))
        judge_calls(judge);
    if (options_select(judge->options, "memory"))
        judge_memory(judge);
}

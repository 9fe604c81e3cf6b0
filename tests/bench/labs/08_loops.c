/* Lab 08: the work spreads over the loops, more loops answer more clients where there are CPUs for
 * them, and a blocked loop stalls only its own clients. */
#include "labs/threads.h"

#include <stdlib.h>

enum {
    CLIENTS = 12,
    LOOPS = 4
};

static void show_spread(const struct options *options)
{
    lab_say("200 clients play ping-pong with a server that has four worker threads. Which threads "
            "do the work?");
    struct bars pool = lab_draw_threads(options, 7);
    struct bars loops = lab_draw_threads(options, 8);
    lab_conclude(lab_busiest(&loops, 0) < 1.5 / LOOPS && lab_busiest(&pool, 0) > 1.5 / LOOPS,
                 "Each loop does all the I/O of its own connections, and the boss only accepts, so "
                 "no single thread is the limit.",
                 "the busiest thread did %s of the work in 07 and %s in 08.",
                 format_percent(lab_busiest(&pool, 0)).text,
                 format_percent(lab_busiest(&loops, 0)).text);
}

static double rate(const struct study *study, size_t step, size_t stage)
{
    return cell_median(&study->cells[step][stage], METRIC_RATE);
}

static void draw_rates(const struct study *study)
{
    struct bars rates = {0};
    for (size_t stage = 0; stage < study->contender_count; stage++) {
        for (size_t step = 0; step < study->scenario_count; step++) {
            size_t threads = study->scenarios[step].launch.threads;
            bars_add(&rates, rate(study, step, stage), "%.2s with %zu %s%s%s",
                     study->contenders[stage].name, threads, stage == 0 ? "worker" : "loop",
                     threads > 1 ? "s" : "",
                     cell_generator_limited(&study->cells[step][stage]) ? " *" : "");
        }
    }
    bars_draw(&rates, "Messages a second (*: the generator was the limit)", format_count);
}

static void conclude_on_rates(const struct study *study)
{
    size_t last = study->scenario_count - 1;
    double pool_gain = rate(study, last, 0) / rate(study, 0, 0);
    double loops_gain = rate(study, last, 1) / rate(study, 0, 1);
    bool holds = loops_gain > 1.25 && rate(study, last, 1) > rate(study, last, 0);
    if (!holds && cell_generator_limited(&study->cells[last][1])) {
        lab_say("No conclusion: the generator was the limit, so 08 could do more than was asked.");
        return;
    }
    lab_conclude(holds,
                 "In 07 one thread still does all the I/O. In 08 each loop does its own, so more "
                 "CPUs answer more clients.",
                 "with %zu worker threads, 07 answered %s times as many messages as it did with "
                 "one, and 08 answered %s times as many as it did with one.",
                 study->scenarios[last].launch.threads, format_number(pool_gain).text,
                 format_number(loops_gain).text);
}

static void show_scaling(const struct options *options)
{
    lab_say("The same clients, and more and more worker threads. Does the server answer more "
            "messages a second?");
    struct scenario echo = lab_plain_echo;
    struct scenario steps[MAX_LOOP_STEPS];
    echo.load.seconds = 0.3;
    size_t count = options_loop_steps(options, echo, steps);
    struct study *study = lab_compare_as_given(options, 3, (const int[]){7, 8, 0}, steps, count);
    draw_rates(study);
    lab_explain_cpus(options);
    struct placement placement = machine_divide(&options->machine, 0);
    if (placement_can_scale(&placement))
        conclude_on_rates(study);
    else
        lab_say(
            "No conclusion: the server needs two CPUs of its own for this. Run the lab again on "
            "a machine with four or more.");
    free(study);
}

/* Returns how many clients waited for most of a slow request. */
static size_t draw_stalls(const struct options *options, size_t loops)
{
    struct scenario slow = {.load = {SHAPE_ECHO, CLIENTS, .payload = 64, .window = 1,
                                     .interference = INTERFERENCE_SLOW},
                            .launch = {.threads = loops, .flags = "--slow-ms 400"}};
    struct bout bout;
    struct bars waits = {0};
    size_t stalled = 0;
    bout_begin(&bout, options, 8, slow);
    trial_play(&bout.trial, &(struct phase){.seconds = 2, .rate = 100 * CLIENTS});
    for (size_t i = 0; i < CLIENTS; i++) {
        int64_t wait = traffic_worst_latency(bout.trial.traffic, i);
        bars_add(&waits, (double)wait, "client %zu", i + 1);
        stalled += wait > 200 * MILLISECOND ? 1 : 0;
    }
    bout_end(&bout);
    bars_draw(&waits,
              loops == 1 ? "Worst wait with one loop, as in 06" : "Worst wait with four loops",
              format_time);
    return stalled;
}

void lab_loops(const struct options *options)
{
    show_spread(options);
    show_scaling(options);
    lab_say("Last, one more client blocks its loop for 400 ms at a time. Who else waits?");
    size_t with_one = draw_stalls(options, 1);
    size_t with_four = draw_stalls(options, LOOPS);
    lab_conclude(
        with_one == CLIENTS && with_four == CLIENTS / LOOPS,
        "A connection stays on one loop for life, so a blocked loop stalls its own clients "
        "and no others. Slow work still belongs in a pool.",
        "%zu of %d clients stalled with one loop, and %zu with four.", with_one, CLIENTS,
        with_four);
}

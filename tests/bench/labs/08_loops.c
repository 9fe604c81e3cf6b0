/* Lab 08: the work spreads over the loops, and a blocked loop stalls only its own clients. */
#include "labs/threads.h"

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
    lab_explain_cpus(options);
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
    lab_say("Now one more client blocks its loop for 400 ms at a time. Who else waits?");
    size_t with_one = draw_stalls(options, 1);
    size_t with_four = draw_stalls(options, LOOPS);
    lab_conclude(
        with_one == CLIENTS && with_four == CLIENTS / LOOPS,
        "A connection stays on one loop for life, so a blocked loop stalls its own clients "
        "and no others. Slow work still belongs in a pool.",
        "%zu of %d clients stalled with one loop, and %zu with four.", with_one, CLIENTS,
        with_four);
}

/* Reads the counters once a second and keeps the last two minutes, so that a page opens with its
 * charts drawn. It posts nothing to the loops that it watches. The dashboard's loop only. */
#ifndef DASHBOARD_HISTORY_H
#define DASHBOARD_HISTORY_H

#include "include/broker.h"

enum {
    HISTORY_SAMPLES = 120,
    LOOP_NAME_SIZE = 32,
    STUCK_SECONDS = 5,
};

struct loop_second {
    double waiting_ratio;
    double task_ratio;
    double turns;
    uint64_t longest_turn_ns;
};

struct watched_loop {
    struct event_loop *loop;
    char name[LOOP_NAME_SIZE];
    bool is_worker;
    struct event_loop_stats stats; /* at the latest sample */
    struct loop_second last_second;
    uint32_t seconds_in_one_turn;
};

/* The workers together, over one second. */
struct sample {
    uint64_t connections;
    double received_per_second;
    double sent_per_second;
    double dropped_per_second;
    uint64_t longest_turn_ns;
};

struct history {
    const struct broker *broker;
    struct event_loop *loop;
    struct timer timer;
    struct watched_loop *loops; /* the boss, the workers, and our own */
    size_t loop_count;
    uint64_t sampled_at_ms;
    uint64_t received, sent, dropped; /* the totals then */
    struct sample samples[HISTORY_SAMPLES];
    uint64_t sample_count; /* ever; number N is at N % HISTORY_SAMPLES */
};

/* Main thread. */
void history_init(struct history *history, const struct broker *broker, struct event_loop *boss,
                  struct event_loop *own);
void history_free(struct history *history);

void history_start(struct history *history);

static inline bool watched_loop_is_stuck(const struct watched_loop *watched)
{
    return watched->seconds_in_one_turn >= STUCK_SECONDS;
}

#endif

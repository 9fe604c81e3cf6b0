/* Every counter that the dashboard reports, named once for both JSON and Prometheus. They are all
 * atomic, so any thread may read them, and no loop is asked. */
#ifndef DASHBOARD_METRICS_H
#define DASHBOARD_METRICS_H

#include "include/bridge_status.h"
#include "include/broker.h"
#include "include/broker_stats.h"

enum {
    MOST_METRICS = 24,
};

enum metric_kind {
    METRIC_GAUGE,
    METRIC_COUNTER, /* only grows */
};

struct metric {
    const char *name;
    enum metric_kind kind;
    double value;
    const char *help;
};

/* Ends at the first with no name. */
struct metrics {
    struct metric items[MOST_METRICS + 1];
};

struct metrics metrics_of_broker(const struct broker *broker);
struct metrics metrics_of_loop(const struct event_loop *loop);

/* Each of these gives none if there is no store, or no bridge. */
struct metrics metrics_of_store(struct broker_store_stats stats);
struct metrics metrics_of_bridge(struct bridge_watch bridge);

static inline double seconds_of(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

#endif

/* Gives a message to the subscribers of one loop. It runs on that loop.
 *
 * This walks the loop's lists of subscriptions, so nothing that it calls may change them. That
 * rules out publishing, closing a connection and subscribing: such work is left to a task or a
 * timer. Debug builds assert this, with worker_assert_not_routing. */
#ifndef CORE_ROUTING_MATCH_H
#define CORE_ROUTING_MATCH_H

#include "core/shard/publication.h"

/* Routing adds its work to worker->routing_work, so that callers can stop after a slice of it. The
 * unit is the time for one subscriber who needs no record in the store, some tens
 * of nanoseconds. */
enum {
    WORK_PER_PLACEMENT = 8,
    WORK_PER_SLICE = 256 * 1024,
};

/* How many of the loop's subscriptions match the topic. */
size_t match_count(struct worker *worker, struct span topic);

/* Offers the message to each session and shared group that has a matching filter. */
void match_and_offer(struct worker *worker, struct publication *publication);

#endif

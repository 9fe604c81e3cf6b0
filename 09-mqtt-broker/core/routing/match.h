/* Gives a message to the subscribers of one loop. It runs on that loop.
 *
 * This walks the loop's lists of subscriptions, so nothing that it calls may change them. That
 * rules out publishing, closing a connection and subscribing: such work is left to a task or a
 * timer. Debug builds assert this, with worker_assert_not_routing. */
#ifndef CORE_ROUTING_MATCH_H
#define CORE_ROUTING_MATCH_H

#include "core/shard/publication.h"

/* Offers the message to each session and shared group that has a matching filter. */
void match_and_offer(struct worker *worker, struct publication *publication);

#endif

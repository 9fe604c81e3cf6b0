/* A message's way from the loop that received it into the queue of every subscriber. Nothing that
 * runs inside these functions publishes or closes a connection: it would leave that to a task. */
#ifndef CORE_ROUTING_ROUTE_H
#define CORE_ROUTING_ROUTE_H

#include "core/shard/commit.h"
#include "reactor/channel.h"

/* One message, as one loop hands it to its own subscribers. */
struct publication {
    struct message *message;
    const struct session *publisher; /* for No Local; NULL on every loop but the publisher's */
    struct channel_handle source;    /* whom a full queue slows; may name none */
    struct entries entries;          /* filled in on the way */
};

/* Retains the message, which is a view, if it asks for that, and gives it to every loop that may
 * want it. `effects` may be NULL. Returns false, having done nothing, if there is no room to retain
 * it. */
bool route_publish(struct worker *worker, struct publication *publication,
                   const struct effects *effects, struct receipt *receipt);

/* The same for a message that has nobody to answer to: a will, a delayed message, or the broker's
 * own. With no room to retain it, it is still delivered. */
void route_unanswered(struct worker *worker, struct message_content content,
                      const struct effects *effects);

/* Gives the message to this loop's subscribers. */
void route_locally(struct worker *worker, struct publication *publication);

/* False only if nobody subscribes to the topic. */
bool route_may_have_audience(struct worker *worker, struct span topic);

#endif

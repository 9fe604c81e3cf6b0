/* A message's way from the loop that received it to every loop that may want it:
 *
 *  1. If it has the RETAIN flag, it replaces its topic's retained message.
 *  2. This loop's own subscribers get it (match.h).
 *  3. A commit is begun, which decides when the publisher may be answered (shard/commit.h).
 *  4. It is mailed to each other loop that may have a subscriber (mailbox.h).
 *
 * These functions run on the publisher's loop. route_internal_publish is in shard/upcalls.h. */
#ifndef CORE_ROUTING_ROUTE_H
#define CORE_ROUTING_ROUTE_H

#include "core/shard/commit.h"
#include "core/shard/publication.h"

/* Routes a message that is still a view, and sets *condition to what its acknowledgement must wait
 * for. `extras` may be NULL. Returns false, and has done nothing, if there is no room to
 * retain it. */
bool route_publish(struct worker *worker, struct publication *publication,
                   const struct commit_extras *extras, struct ack_condition *condition);

/* Whether `room` bytes are enough for the deliveries of one message to this topic. */
bool route_fan_out_fits(struct worker *worker, struct span topic, int64_t room);

/* It is false only if nobody subscribes to the topic, on any loop. */
bool route_may_have_audience(struct worker *worker, struct span topic);

/* Gives the message, which is a view, to this one session, whatever it has subscribed to. */
struct ack_condition route_to_session(struct session *session, struct message *message);

#endif

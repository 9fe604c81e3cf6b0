/* What happens when a subscriber is slower than its publishers, so that its queue is full.
 *
 *   - A QoS 0 message is dropped, for this subscriber only.
 *   - A QoS 1 or 2 message is queued all the same, as long as the subscriber is making progress.
 *     The publisher is then throttled: it gets no acknowledgement until the queue has room again.
 *     Slowing the source in this way is called backpressure.
 *   - A subscriber that is offline, or has made no progress for --stall-seconds, must not hold
 *     everybody up. New messages for it are dropped, and it throttles nobody.
 *
 * Progress means that it has acknowledged one step's worth of bytes, or has taken that much from a
 * socket that was backed up. Owner loop only. */
#ifndef CORE_SESSION_BACKPRESSURE_H
#define CORE_SESSION_BACKPRESSURE_H

#include "core/session/session.h"
#include "reactor/channel.h"

/* Whether a message that has just been published may be queued. This may throttle the publisher. A
 * message that is refused has been counted as dropped. */
bool backpressure_admits(struct session *session, struct channel_handle publisher, uint8_t qos);

/* Whether the queue is below its limit for messages of this QoS. */
bool backpressure_has_room(const struct session *session, uint8_t qos);

bool backpressure_is_full(const struct session *session);
bool backpressure_is_stalled(const struct session *session);

/* Whether the queue is over half full. Then work that can wait, such as a retained replay, does. */
bool backpressure_is_high(const struct session *session);

/* A message of this size has left the queue. Only for a session whose `backpressure` is set. */
void backpressure_relieve(struct session *session, size_t size);

/* Ends all of the session's throttles. It may have none. */
void backpressure_end(struct session *session);

/* The size of a step. A full queue must fall by this much before it counts as having room again. */
uint64_t backpressure_step(const struct limits *limits);

#endif

/* Sends a new subscription the retained messages that match it. They go a slice at a time, and only
 * as fast as the client takes them. So a subscription to "#" can get a million retained messages
 * without stalling the loop or filling the memory. Owner loop only. */
#ifndef CORE_SESSION_RETAINED_REPLAY_H
#define CORE_SESSION_RETAINED_REPLAY_H

#include "core/session/session.h"

/* If the subscription has a replay under way, it starts again from the beginning. */
void retained_replay_start(struct subscription *subscription, struct span filter);

/* The subscription need not have one. */
void retained_replay_cancel(struct subscription *subscription);

/* Queues the next slice of this subscription's replay, which must exist. */
void retained_replay_queue_slice(struct subscription *subscription);

/* Queues the next slice of the session's oldest replay, which must exist. */
void retained_replay_continue(struct session *session);

/* Whether the session's queue can take another slice now. If not, it is not empty, and the client's
 * acknowledgements will make room. */
bool retained_replay_has_room(const struct session *session);

#endif

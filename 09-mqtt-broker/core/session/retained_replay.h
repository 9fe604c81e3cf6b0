/* Sends a new subscription its retained messages, a slice at a time and only as fast as the client
 * takes them, so that "#" gets all of a million without stalling the loop. Home loop only. */
#ifndef CORE_SESSION_RETAINED_REPLAY_H
#define CORE_SESSION_RETAINED_REPLAY_H

#include "core/session/session.h"

/* Starts over if one is under way. */
void replay_start(struct subscription *subscription, struct span filter);

/* Harmless if there is none. */
void replay_cancel(struct subscription *subscription);

/* Each queues the next slice of a replay that must exist: this one's, or the session's oldest. */
void replay_queue_slice(struct subscription *subscription);
void replay_continue(struct session *session);

#endif

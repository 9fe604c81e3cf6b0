/* Has the expired messages in a session's queue removed in the background (shard/sweep.h). A
 * session gets its sweep with the first message that can expire. Owner loop only. */
#ifndef CORE_SESSION_QUEUE_EXPIRY_H
#define CORE_SESSION_QUEUE_EXPIRY_H

#include "core/session/session.h"

/* Says that a message in the queue expires at this time, which is not 0. */
void queue_expiry_expect(struct session *session, uint64_t expires_at);

/* The same for every queue of the worker, once they have been restored from the data folder. */
void queue_expiry_review(struct worker *worker);

void queue_expiry_end(struct session *session);

#endif

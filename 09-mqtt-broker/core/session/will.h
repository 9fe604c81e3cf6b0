/* The message that is published for a client that goes without a DISCONNECT (section 3.1.2.5). It
 * hangs on the session, since a delayed will outlives its connection. Home loop only. Every
 * function but the first and the last is harmless for a session that has no will. */
#ifndef CORE_SESSION_WILL_H
#define CORE_SESSION_WILL_H

#include "core/session/session.h"

/* With a store it is logged now, so that a crash does not lose it. Nothing waits for that. */
void will_set(struct session *session, const struct publish *publish);
void will_cancel(struct session *session);

/* The connection has gone, and the session stays: publishes now, or after the will's delay. */
void will_start(struct session *session);

void will_publish(struct session *session);

/* A will from the store. With no session to wait for, it goes out at once. */
void will_restore(struct worker *worker, struct session *session, uint64_t key,
                  const struct message *message, uint64_t due_at);

#endif

/* A will is a message that a client leaves with the broker when it connects. The broker publishes
 * it if the client goes without a DISCONNECT (MQTT 5.0, section 3.1.2.5). The will belongs to the
 * session and not to the connection, because it may have a delay. Owner loop only. */
#ifndef CORE_SESSION_WILL_H
#define CORE_SESSION_WILL_H

#include "core/session/session.h"

/* The will is written to the store now, so that it still goes out after a crash. Nothing waits for
 * that record. */
void will_set(struct session *session, const struct publish *publish);

/* These three do nothing for a session that has no will. will_start is for a session that has lost
 * its connection: it publishes the will at once, or when its delay is over. */
void will_cancel(struct session *session);
void will_start(struct session *session);
void will_publish(struct session *session);

/* Takes a will from the data folder. If `session` is NULL, it goes out at once. `was_offline` says
 * whether the folder shows that session as offline. */
void will_restore(struct worker *worker, struct session *session, uint64_t key,
                  const struct message *message, uint64_t due_at, bool was_offline);

#endif

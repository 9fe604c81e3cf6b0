/* A session's life: it gets a connection, loses it, waits for the client to return, and ends. Each
 * step tells the session's other parts, and the store. Owner loop only. */
#ifndef CORE_SESSION_SESSION_LIFECYCLE_H
#define CORE_SESSION_SESSION_LIFECYCLE_H

#include "core/session/session.h"

/* Gives an offline session its connection. */
void session_attach(struct session *session, struct connection *connection);

/* Its connection has closed, and session_set_connection has cleared the pointer already. This
 * starts the will, and ends the session if it does not outlive its connection. */
void session_detach(struct session *session);

/* Stores the time since which it has been offline, and starts the wait for its expiry. `last_seen`
 * is the same time, except after a crash: then a client was last seen before the crash, but it
 * could not have come back until the restart. */
void session_go_offline(struct session *session, uint64_t since, uint64_t last_seen);

/* When a session that went offline at `since` expires, or 0 if it never does. */
uint64_t session_expires_at(const struct worker *worker, uint32_t expiry_seconds, uint64_t since);

/* How long ago an offline client was last seen. */
uint64_t session_offline_ms(const struct session *session);

/* Ends a session whose time is up, and counts and logs that. */
void session_expire(struct session *session);

/* Ends an offline session, in memory and in the store. A will that was still waiting goes out. */
void session_end(struct session *session);

/* Ends every session of the loop, and publishes no wills. It is the last step of a shutdown. */
void sessions_end_all(struct worker *worker);

#endif

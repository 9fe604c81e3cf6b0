/* Decides whether the broker reads from a connection, and runs its keep-alive timer. The two go
 * together: while we are the ones who have stopped reading, the client's silence is not its fault.
 * Owner loop only. */
#ifndef CORE_CLIENT_READING_H
#define CORE_CLIENT_READING_H

#include "core/client/connection.h"

/* Pauses or resumes reading, to match what the connection has waiting. */
void reading_update(struct connection *connection);

/* Gives the client one and a half times its keep-alive, from now [MQTT-3.1.2-22]. */
void reading_restart_keep_alive(const struct connection *connection);

/* A client that sends packets and never reads our replies would make those pile up in its channel.
 * So they are counted while the channel is not writable, and reading pauses at a limit. */
void reading_count_unread_reply(struct connection *connection, size_t code_count);
void reading_forget_unread_replies(struct connection *connection);

/* Reads, right now, all that the client has already sent. It is for a connection that is about to
 * be taken over, so nothing pauses its reading any more. */
void reading_drain_for_takeover(struct connection *connection);

#endif

/* The ways in which a connection ends. They share one teardown. The plainest is connection_close,
 * which is declared in shard/upcalls.h. They run on the loop that the connection is on. */
#ifndef CORE_PROTOCOL_CLOSING_H
#define CORE_PROTOCOL_CLOSING_H

#include "core/client/connection.h"
#include "core/shard/upcalls.h"

static const struct fault connection_lost = {REASON_SUCCESS, "connection lost"};

/* For a login that is refused. Its log line names the CONNECT's client id and user. */
void connection_refuse(struct connection *connection, const struct connect *connect,
                       struct fault why);

/* For a cause that came after the client's deferred packets, such as a reset. The client did send
 * those packets, so they are acted on first. */
void connection_drain_and_close(struct connection *connection, struct fault why);

/* For a client that has finished speaking. It still gets every reply that it is owed. */
void connection_close_when_answered(struct connection *connection);

/* The two steps of a shutdown, once the worker is stopping. The first acts on the deferred packets
 * and stops reading. The second sends the replies that are ready and as many messages as the
 * client's window allows, and closes. */
void connection_stop_input(struct connection *connection);
void connection_shut_down(struct connection *connection);

#endif

/* Load shedding: when memory runs out, the connections with the most unacknowledged input are
 * closed first.
 *
 * A client can make the broker hold bytes for which nothing has been promised: half a packet,
 * a CONNECT that waits for its password check, deferred packets, topic aliases, or replies that it
 * does not read. Eight thousand clients that each stop partway through a packet could fill the
 * memory that way. Closing them loses nothing, since a client sends again what was not
 * acknowledged. Refusing everybody else would be worse.
 *
 * So such input may use whatever memory is free. But at --max-memory, a loop closes its largest
 * holders until it is within its part of an eighth of the limit. Functions are for the loop that
 * the connection is on. */
#ifndef CORE_PROTOCOL_SHEDDING_H
#define CORE_PROTOCOL_SHEDDING_H

#include "core/client/connection.h"

/* Main thread, before the worker is used and after its loop has ended. */
void shedding_init(struct worker *worker);
void shedding_free(struct worker *worker);

/* After a read: measures what the connection holds, in its decoders too, and sheds if need be. That
 * may close any connection of the loop, this one included. */
void shedding_after_read(struct connection *connection);

/* Measures again when the connection may have come to hold less, or has closed. It closes nobody.
 * What a closed connection holds is still input, and is the first to go when we shed. */
void shedding_measure(struct connection *connection);

/* For a connection that is freed, or leaves its loop. */
void shedding_forget(struct connection *connection);

#endif

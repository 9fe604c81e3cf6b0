/* The only calls that go from a lower layer of the core to a higher one. Everything else points
 * downwards, and `make lint` checks that (notes/architecture.md). All four run on the
 * owner loop. */
#ifndef CORE_SHARD_UPCALLS_H
#define CORE_SHARD_UPCALLS_H

#include "codec/content.h"
#include "codec/packet.h"

struct commit_extras;
struct connection;
struct session;
struct worker;

/* Goes on with whatever the connection had waiting: replies, then deferred packets, then
 * deliveries. This may close the connection. Defined in protocol/connection_handler.c.
 *
 * Why upwards: a lower layer sees that the wait is over, for instance because a full queue has room
 * again. But only the protocol layer knows what to do with a deferred packet. */
void connection_resume(struct connection *connection);

/* The one teardown, for every way of closing. It logs the reason, tells it to a version 5 client,
 * and detaches the session. Deferred packets are dropped, and so never acknowledged. The struct
 * itself lasts until the end of the loop's turn. Defined in protocol/closing.c.
 *
 * Why upwards: backpressure.c has to close a client that is stuck in a cycle of full queues, and
 * closing publishes a will and an event. */
void connection_close(struct connection *connection, struct fault why);

/* Publishes a message that no client is waiting to have acknowledged: a will, a delayed message or
 * one of the broker's own. If there is no room to retain it, it is still delivered. `extras` may be
 * NULL. Defined in routing/route.c.
 *
 * Why upwards: a will belongs to a session, and sessions are below routing. */
void route_internal_publish(struct worker *worker, struct message_content content,
                            const struct commit_extras *extras);

/* Publishes an event on $SYS/clients/dropped. Defined in routing/sys_events.c.
 *
 * Why upwards: it is the session that counts its lost messages, and decides when to report them. */
void sys_announce_drops(struct session *session, uint64_t count);

#endif

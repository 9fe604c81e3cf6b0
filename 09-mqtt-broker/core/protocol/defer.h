/* Decides when a client's packets have to wait, and acts on them later.
 *
 * A PUBLISH is deferred while its client is throttled, has too many replies waiting, or is too far
 * ahead of the disk or of the other loops. The packets behind it are then deferred too, to keep
 * their order. A packet is also deferred, until the next turn, when those before it have kept the
 * loop busy for a whole slice of work. One read can hold a thousand publishes that each go to ten
 * thousand subscribers, and the other clients must not wait for all of that.
 *
 * It would be simpler to stop reading. But the client's pings, and its acknowledgements of our own
 * publishes, come on the same socket. Those are never deferred, so a client that is slowed as a
 * publisher can still empty its queue as a subscriber. Owner loop only. */
#ifndef CORE_PROTOCOL_DEFER_H
#define CORE_PROTOCOL_DEFER_H

#include "core/client/connection.h"

/* If the packet cannot be acted on yet, this keeps a copy and returns true. */
bool defer_if_needed(struct connection *connection, const struct packet *packet);

/* Charges the connection for work, in the units of routing/match.h. */
void defer_charge(struct connection *connection, uint64_t work);

/* Acts on deferred packets for as long as nothing holds them up. This may close the connection. */
void defer_resume(struct connection *connection);

/* Acts on every deferred packet, whatever held them up. Only a question to the message hook stops
 * it, since nothing may pass that. This may close the connection. */
void defer_drain(struct connection *connection);

#endif

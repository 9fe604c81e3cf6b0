/* What a connection has waiting. Usually nothing, and then it has no backlog at all.
 *
 *   replies   wait, in order, for their receipts: for other loops, and for the disk.
 *   withheld  are PUBACKs and PUBRECs that are ready, but kept back to slow the client while a full
 *             subscriber has a hold on it (pressure.h). Other replies pass them.
 *   parked    are packets that were read but not yet acted on. Pings and the answers to our own
 *             publishes pass them, so that a slowed publisher can still drain its own queue.
 *
 * Home loop only. */
#ifndef CORE_CLIENT_REPLY_QUEUE_H
#define CORE_CLIENT_REPLY_QUEUE_H

#include "codec/encode.h"
#include "core/client/connection.h"

struct backlog {
    struct waiter waiter;
    struct connection *connection;
    struct list replies;
    struct list withheld;
    struct list parked;
    uint64_t parked_bytes;
    uint32_t reply_count; /* the withheld included */
    uint32_t holds;
    uint64_t marked_end; /* sender.c's: deliveries below this number are in the log as sent... */
    uint64_t marked_at;  /* ...at this position */
};

/* Makes it if there is none. */
struct backlog *backlog_of(struct connection *connection);

/* Has connection_resume called when the disk or another loop has made progress. */
void backlog_wait(struct connection *connection);

/* Sends the packet when its turn has come and its receipt is in. */
void backlog_reply(struct connection *connection, const struct control_packet *packet,
                   struct receipt receipt);

/* Sends nothing, but counts as a reply until then: so a QoS 0 client cannot outrun the disk. */
void backlog_await(struct connection *connection, struct receipt receipt);

/* Sends it at once, whatever else is waiting. */
void backlog_reply_now(struct connection *connection, const struct control_packet *packet);

/* Parks a copy and returns true, if the packet cannot be acted on yet. */
bool backlog_park(struct connection *connection, const struct packet *packet);

void backlog_resume(struct connection *connection);

/* Acts on every parked packet, whatever held them up. */
void backlog_route_parked(struct connection *connection);

bool backlog_is_full(const struct connection *connection); /* then reading must pause */
bool backlog_is_answered(const struct connection *connection);

/* Frees it if nothing waits. */
void backlog_trim(struct connection *connection);
void backlog_discard(struct connection *connection);

#endif

/* Sends a connection's replies, which are all packets but PUBLISH, in the order of the packets that
 * they answer. A reply goes out at once if it can. It waits in this queue if an earlier one is
 * waiting, or until its ack condition is met (shard/commit.h).
 *
 * The queue is also how a publisher is slowed down. While a subscriber with a full queue throttles
 * it (session/backpressure.h), its PUBACKs and PUBRECs are withheld even though they are ready. A
 * client has only so many publishes in flight, so it soon stops. Other replies still go out.
 *
 * Owner loop only. */
#ifndef CORE_CLIENT_REPLY_QUEUE_H
#define CORE_CLIENT_REPLY_QUEUE_H

#include "codec/encode.h"
#include "core/client/connection.h"
#include "core/shard/commit.h"

enum {
    /* With this many replies waiting, new packets are deferred. At twice that, reading pauses. */
    REPLIES_BEFORE_DEFERRING = 2 * CONNECTION_RECEIVE_MAXIMUM,
    REPLIES_BEFORE_PAUSING = 2 * REPLIES_BEFORE_DEFERRING,
};

struct reply_queue {
    struct list unready;  /* the first of these waits for its condition, and the rest for it */
    struct list withheld; /* ready, but kept back by a throttle */
    uint32_t count;       /* of both lists */
    uint32_t throttles;
    uint64_t bytes; /* of both lists */
};

void reply_queue_init(struct reply_queue *queue);
void reply_queue_clear(struct reply_queue *queue);

/* Sends the packet when its turn has come and its condition is met. */
void reply_send(struct connection *connection, const struct control_packet *packet,
                struct ack_condition condition);

/* Sends the packet at once, whatever else is waiting. */
void reply_send_now(struct connection *connection, const struct control_packet *packet);

/* For a QoS 0 publish, which has no reply. If it has a condition, it takes a place in the queue
 * until that is met. Otherwise a client could send retained messages faster than the disk can take
 * them. */
void reply_add_silent(struct connection *connection, struct ack_condition condition);

/* Sends the waiting replies that can go now. */
void reply_send_ready(struct connection *connection);

/* Makes deliveries wait for a SUBACK that is not in the queue yet, or ends that. */
void reply_hold_deliveries(struct connection *connection, bool holds);

/* Counts a QoS 1 or 2 publish until its last reply is sent. Returns how many are unanswered. */
uint32_t reply_count_unanswered(struct connection *connection);

/* Each full queue that the client has published into adds a throttle. The second function returns
 * true if it removed the last one, and the caller must then resume the connection. */
void reply_add_throttle(struct connection *connection);
bool reply_remove_throttle(struct connection *connection);

#endif

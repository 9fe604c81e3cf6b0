#include "core/client/reply_queue.h"

#include "base/account.h"
#include "codec/decode.h"
#include "core/client/mqtt_encoder.h"
#include "core/protocol/receive.h"
#include "reactor/memory.h"

enum {
    /* At this many waiting replies packets are parked, and at twice as many reading pauses. */
    MAX_REPLIES = 2 * CONNECTION_RECEIVE_MAXIMUM,
    MAX_UNSYNCED_BYTES = 64 * 1024 * 1024,
    UNPARKED_PER_TURN = 1024,
};

/* A durable publish makes one of these, so they come from the reactor's pool. */
struct reply {
    struct list link;
    struct byte_buf *home;
    struct receipt receipt;
    struct control_packet packet; /* of type 0 when there is none; its spans follow */
};

struct parked {
    struct list link;
    size_t length;
    uint8_t bytes[];
};

static void resume_connection(struct waiter *waiter)
{
    connection_resume(CONTAINER_OF(waiter, struct backlog, waiter)->connection);
}

struct backlog *backlog_of(struct connection *connection)
{
    if (connection->backlog == NULL) {
        struct backlog *backlog = account_alloc(sizeof *backlog);
        *backlog = (struct backlog){.waiter.resume = resume_connection, .connection = connection};
        list_init(&backlog->waiter.link);
        list_init(&backlog->replies);
        list_init(&backlog->withheld);
        list_init(&backlog->parked);
        connection->backlog = backlog;
    }
    return connection->backlog;
}

void backlog_wait(struct connection *connection)
{
    worker_wait(connection->worker, &backlog_of(connection)->waiter);
}

void backlog_reply_now(struct connection *connection, const struct control_packet *packet)
{
    const enum packet_type type = packet->type;
    mqtt_write_control(connection->context, packet);
    worker_count(connection->worker, COUNT_REPLIES_SENT, 1);
    const bool ends_a_publish = type == PACKET_PUBACK || type == PACKET_PUBCOMP ||
                                (type == PACKET_PUBREC && packet->reason >= REASON_UNSPECIFIED);
    if (ends_a_publish && connection->unanswered > 0)
        connection->unanswered--;
    if (type == PACKET_CONNACK)
        connection->connack_sent = true;
    if (!channel_is_writable(connection_channel(connection))) {
        connection->unread_replies++;
        connection_update_reading(connection);
    }
}

static bool is_gate(enum packet_type type)
{
    return type == PACKET_CONNACK || type == PACKET_SUBACK;
}

static bool must_withhold(const struct backlog *backlog, enum packet_type type)
{
    return (type == PACKET_PUBACK || type == PACKET_PUBREC) &&
           (backlog->holds > 0 || !list_is_empty(&backlog->withheld));
}

static struct reply *reply_new(const struct control_packet *packet)
{
    struct byte_buf *home =
        byte_buf_new(sizeof(struct reply) + packet->properties.length + packet->codes.length);
    struct reply *reply = (struct reply *)home->data;
    uint8_t *bytes = (uint8_t *)(reply + 1);
    account_adjust((int64_t)home->capacity);
    reply->home = home;
    reply->packet = *packet;
    reply->packet.properties = span_copy(&bytes, packet->properties);
    reply->packet.codes = span_copy(&bytes, packet->codes);
    return reply;
}

static void reply_free(const struct reply *reply)
{
    account_adjust(-(int64_t)reply->home->capacity);
    byte_buf_release(reply->home);
}

static void queue_reply(struct connection *connection, const struct control_packet *packet,
                        struct receipt receipt)
{
    struct backlog *backlog = backlog_of(connection);
    struct reply *reply = reply_new(packet);
    reply->receipt = receipt;
    receipt_follow(&reply->receipt);
    list_append(&backlog->replies, &reply->link);
    connection->gates += is_gate(packet->type);
    if (++backlog->reply_count > 2 * MAX_REPLIES)
        connection_update_reading(connection);
    backlog_wait(connection);
    if (receipt_is_in(connection->worker, receipt)) /* then nothing else will bring it up */
        worker_resume_waiters(connection->worker);
}

void backlog_reply(struct connection *connection, const struct control_packet *packet,
                   struct receipt receipt)
{
    const struct backlog *backlog = connection->backlog;
    const bool is_next = backlog == NULL || (list_is_empty(&backlog->replies) &&
                                             !must_withhold(backlog, packet->type));
    if (is_next && receipt_is_in(connection->worker, receipt))
        backlog_reply_now(connection, packet);
    else
        queue_reply(connection, packet, receipt);
}

void backlog_await(struct connection *connection, struct receipt receipt)
{
    if (!receipt_is_in(connection->worker, receipt))
        queue_reply(connection, &(struct control_packet){0}, receipt);
}

static void send_reply(struct backlog *backlog, struct reply *reply)
{
    backlog->reply_count--;
    backlog->connection->gates -= is_gate(reply->packet.type);
    if (reply->packet.type != 0)
        backlog_reply_now(backlog->connection, &reply->packet);
    reply_free(reply);
}

static void send_ready_replies(struct backlog *backlog)
{
    while (backlog->holds == 0 && !list_is_empty(&backlog->withheld))
        send_reply(backlog, CONTAINER_OF(list_pop(&backlog->withheld), struct reply, link));
    while (!list_is_empty(&backlog->replies)) {
        struct reply *reply = CONTAINER_OF(backlog->replies.next, struct reply, link);
        if (!receipt_is_in(backlog->connection->worker, reply->receipt)) {
            backlog_wait(backlog->connection);
            return;
        }
        list_pop(&backlog->replies);
        if (must_withhold(backlog, reply->packet.type))
            list_append(&backlog->withheld, &reply->link);
        else
            send_reply(backlog, reply);
    }
}

/* Only a connection that is itself waiting can be held up by the disk. */
static bool is_ahead_of_disk(const struct backlog *backlog)
{
    const struct store *store = backlog->connection->worker->store;
    if (store == NULL || list_is_empty(&backlog->replies))
        return false;
    const uint64_t durable = store_durable(store);
    return store_appended(store) - durable > MAX_UNSYNCED_BYTES;
}

static bool is_held_up(struct connection *connection)
{
    const struct backlog *backlog = connection->backlog;
    if (lanes_are_full(&connection->worker->lanes)) {
        backlog_wait(connection);
        return true;
    }
    return backlog != NULL &&
           (backlog->holds > 0 || backlog->reply_count >= MAX_REPLIES || is_ahead_of_disk(backlog));
}

bool backlog_park(struct connection *connection, const struct packet *packet)
{
    const bool others_are_parked = connection->backlog && connection->backlog->parked_bytes > 0;
    if (!others_are_parked && (packet->type != PACKET_PUBLISH || !is_held_up(connection)))
        return false;
    struct backlog *backlog = backlog_of(connection);
    struct parked *parked = account_alloc(sizeof *parked + packet->bytes.length);
    uint8_t *bytes = parked->bytes;
    parked->length = span_copy(&bytes, packet->bytes).length;
    list_append(&backlog->parked, &parked->link);
    backlog->parked_bytes += sizeof *parked + parked->length;
    connection_update_reading(connection);
    return true;
}

/* Acting on a packet may close the connection, which discards the backlog. */
static bool has_parked(const struct connection *connection)
{
    return connection->backlog != NULL && !list_is_empty(&connection->backlog->parked);
}

static void unpark_one(struct connection *connection)
{
    struct backlog *backlog = connection->backlog;
    struct parked *parked = CONTAINER_OF(list_pop(&backlog->parked), struct parked, link);
    struct packet packet;
    backlog->parked_bytes -= sizeof *parked + parked->length;
    /* It was checked when it arrived. */
    decode_packet((struct span){parked->bytes, parked->length}, connection->version, &packet);
    receive_in_order(connection, &packet);
    account_free(parked);
}

void backlog_resume(struct connection *connection)
{
    if (connection->backlog == NULL)
        return;
    send_ready_replies(connection->backlog);
    for (size_t count = 0; has_parked(connection) && !is_held_up(connection); count++) {
        if (count == UNPARKED_PER_TURN) {
            backlog_wait(connection);
            worker_wake(connection->worker);
            return;
        }
        unpark_one(connection);
    }
}

void backlog_route_parked(struct connection *connection)
{
    while (has_parked(connection))
        unpark_one(connection);
}

bool backlog_is_full(const struct connection *connection)
{
    const struct backlog *backlog = connection->backlog;
    return backlog != NULL && (backlog->parked_bytes > connection->worker->limits->parked_bytes ||
                               backlog->reply_count > 2 * MAX_REPLIES);
}

bool backlog_is_answered(const struct connection *connection)
{
    const struct backlog *backlog = connection->backlog;
    return backlog == NULL || (backlog->reply_count == 0 && backlog->parked_bytes == 0);
}

void backlog_trim(struct connection *connection)
{
    const struct backlog *backlog = connection->backlog;
    if (backlog != NULL && backlog_is_answered(connection) && backlog->holds == 0 &&
        list_is_empty(&backlog->waiter.link) &&
        backlog->marked_end <= connection->session->outbox.next)
        backlog_discard(connection);
}

static void discard_replies(struct list *replies)
{
    while (!list_is_empty(replies)) {
        struct reply *reply = CONTAINER_OF(list_pop(replies), struct reply, link);
        receipt_abandon(&reply->receipt);
        reply_free(reply);
    }
}

void backlog_discard(struct connection *connection)
{
    struct backlog *backlog = connection->backlog;
    if (backlog == NULL)
        return;
    list_remove(&backlog->waiter.link);
    discard_replies(&backlog->replies);
    discard_replies(&backlog->withheld);
    while (!list_is_empty(&backlog->parked))
        account_free(CONTAINER_OF(list_pop(&backlog->parked), struct parked, link));
    account_free(backlog);
    connection->backlog = NULL;
}

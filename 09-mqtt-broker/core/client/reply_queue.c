#include "core/client/reply_queue.h"

#include "core/client/mqtt_encoder.h"
#include "core/client/reading.h"
#include "core/client/waiting.h"
#include "reactor/log.h"
#include "reactor/memory.h"

/* Every durable publish makes one of these, so they come from the reactor's pool of buffers, which
 * is quicker than malloc. */
struct reply {
    struct list link;
    struct byte_buf *buffer; /* the one that this struct is in */
    struct ack_condition condition;
    struct control_packet packet; /* of type 0 in a silent reply; its spans' bytes follow */
};

static struct reply *reply_new(const struct control_packet *packet)
{
    struct byte_buf *buffer =
        byte_buf_new(sizeof(struct reply) + packet->properties.length + packet->codes.length);
    struct reply *reply = (struct reply *)buffer->data;
    uint8_t *bytes = (uint8_t *)(reply + 1);
    reply->buffer = buffer;
    reply->packet = *packet;
    reply->packet.properties = span_copy(&bytes, packet->properties);
    reply->packet.codes = span_copy(&bytes, packet->codes);
    return reply;
}

static void reply_free(const struct reply *reply)
{
    byte_buf_release(reply->buffer);
}

void reply_queue_init(struct reply_queue *queue)
{
    *queue = (struct reply_queue){0};
    list_init(&queue->unready);
    list_init(&queue->withheld);
}

static void discard_all(struct list *replies)
{
    while (!list_is_empty(replies)) {
        struct reply *reply = CONTAINER_OF(list_pop(replies), struct reply, link);
        ack_condition_abandon(&reply->condition);
        reply_free(reply);
    }
}

void reply_queue_clear(struct reply_queue *queue)
{
    discard_all(&queue->unready);
    discard_all(&queue->withheld);
}

void reply_hold_deliveries(struct connection *connection, bool holds)
{
    connection->pending_acks += holds ? 1 : (uint32_t)-1;
}

uint32_t reply_count_unanswered(struct connection *connection)
{
    return ++connection->unanswered;
}

void reply_send_now(struct connection *connection, const struct control_packet *packet)
{
    const enum packet_type type = packet->type;
    REACTOR_TRACE("reply", "fd %d: %s", channel_fd(connection_channel(connection)),
                  packet_type_name(type));
    mqtt_write_control(connection_context(connection), packet);
    worker_count(connection->worker, COUNT_REPLIES_SENT, 1);
    const bool ends_a_publish = type == PACKET_PUBACK || type == PACKET_PUBCOMP ||
                                (type == PACKET_PUBREC && packet->reason >= REASON_UNSPECIFIED);
    if (ends_a_publish && connection->unanswered > 0)
        connection->unanswered--;
    if (type == PACKET_CONNACK)
        connection->connack_sent = true;
    if (!channel_is_writable(connection_channel(connection)))
        reading_count_unread_reply(connection, packet->codes.length);
}

/* A client expects its CONNACK before any message, and its SUBACK before the messages of that
 * subscription. So while one of these is in the queue, deliveries wait too. */
static bool holds_back_deliveries(enum packet_type type)
{
    return type == PACKET_CONNACK || type == PACKET_SUBACK;
}

/* Once one acknowledgement is withheld, the later ones must be too, to keep their order. */
static bool must_withhold(const struct reply_queue *queue, enum packet_type type)
{
    return (type == PACKET_PUBACK || type == PACKET_PUBREC) &&
           (queue->throttles > 0 || !list_is_empty(&queue->withheld));
}

static void enqueue(struct connection *connection, const struct control_packet *packet,
                    struct ack_condition condition)
{
    struct reply_queue *queue = &waiting_of(connection)->replies;
    struct reply *reply = reply_new(packet);
    reply->condition = condition;
    if (packet->type != 0)
        REACTOR_TRACE("reply", "fd %d: the %s has to wait",
                      channel_fd(connection_channel(connection)), packet_type_name(packet->type));
    ack_condition_follow(&reply->condition);
    list_append(&queue->unready, &reply->link);
    queue->bytes += reply->buffer->capacity;
    connection->pending_acks += holds_back_deliveries(packet->type);
    if (++queue->count > REPLIES_BEFORE_PAUSING)
        reading_update(connection);
    waiting_for_progress(connection);
    /* If the condition is met already, no progress is coming to resume us. So ask for that now. */
    if (ack_condition_is_met(connection->worker, condition))
        worker_resume_waiters(connection->worker);
}

void reply_send(struct connection *connection, const struct control_packet *packet,
                struct ack_condition condition)
{
    const struct waiting *waiting = connection->waiting;
    const bool is_next = waiting == NULL || (list_is_empty(&waiting->replies.unready) &&
                                             !must_withhold(&waiting->replies, packet->type));
    if (is_next && ack_condition_is_met(connection->worker, condition))
        reply_send_now(connection, packet);
    else
        enqueue(connection, packet, condition);
}

void reply_add_silent(struct connection *connection, struct ack_condition condition)
{
    if (!ack_condition_is_met(connection->worker, condition))
        enqueue(connection, &(struct control_packet){0}, condition);
}

static void send_and_free(struct connection *connection, struct reply *reply)
{
    connection->waiting->replies.count--;
    connection->waiting->replies.bytes -= reply->buffer->capacity;
    connection->pending_acks -= holds_back_deliveries(reply->packet.type);
    if (reply->packet.type != 0)
        reply_send_now(connection, &reply->packet);
    reply_free(reply);
}

void reply_send_ready(struct connection *connection)
{
    if (connection->waiting == NULL)
        return;
    struct reply_queue *queue = &connection->waiting->replies;
    while (queue->throttles == 0 && !list_is_empty(&queue->withheld))
        send_and_free(connection, CONTAINER_OF(list_pop(&queue->withheld), struct reply, link));
    while (!list_is_empty(&queue->unready)) {
        struct reply *reply = CONTAINER_OF(queue->unready.next, struct reply, link);
        if (!ack_condition_is_met(connection->worker, reply->condition)) {
            waiting_for_progress(connection);
            return;
        }
        list_pop(&queue->unready);
        if (must_withhold(queue, reply->packet.type))
            list_append(&queue->withheld, &reply->link);
        else
            send_and_free(connection, reply);
    }
}

void reply_add_throttle(struct connection *connection)
{
    waiting_of(connection)->replies.throttles++;
}

bool reply_remove_throttle(struct connection *connection)
{
    return --connection->waiting->replies.throttles == 0;
}

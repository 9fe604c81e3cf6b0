#include "core/session/sender.h"

#include "core/client/mqtt_encoder.h"
#include "core/client/reply_queue.h"
#include "core/session/backpressure.h"
#include "core/session/drops.h"
#include "core/session/member.h"
#include "core/session/retained_replay.h"
#include "core/shard/authorize.h"

enum {
    REPLAY_SLICES_PER_TURN = 16,
};

static bool takes_messages(const struct connection *connection)
{
    return connection != NULL && connection->gates == 0;
}

static bool write_publish(struct session *session, struct message *message, struct terms terms,
                          uint16_t id, bool dup)
{
    if (!mqtt_write_publish(session->connection->context, message, terms, id, dup)) {
        drops_note(session, "it is larger than the client's Maximum Packet Size");
        return false;
    }
    worker_count(session->worker, COUNT_PUBLISHES_SENT, 1);
    worker_count(session->worker, COUNT_PAYLOAD_BYTES_SENT, (int64_t)message->payload.length);
    return true;
}

struct delivery *sender_enqueue(struct session *session, struct message *message,
                                struct terms terms)
{
    worker_count(session->worker, COUNT_QUEUED, 1);
    return queue_push(&session->outbox.queue, message, terms);
}

void sender_log_newest(struct session *session, uint64_t group_key, uint64_t group_number)
{
    const struct queue *queue = &session->outbox.queue;
    struct delivery *delivery = queue_at(queue, queue->end - 1);
    if (delivery->qos == 0 || !worker_stores(session->worker, session->key))
        return;
    commit_newest_alone(session->worker->store, session->key, queue, group_key, group_number);
    delivery->logged = true;
}

static void queue_live(struct session *session, struct publication *publication, struct terms terms)
{
    if (!pressure_admits(session, publication->source, terms.qos))
        return;
    sender_enqueue(session, publication->message, terms);
    if (terms.qos > 0 && worker_stores(session->worker, session->key))
        entries_add_newest(&publication->entries, session->key, &session->outbox.queue);
    sender_pump(session);
}

void sender_offer(struct session *session, struct publication *publication, struct terms terms)
{
    const struct connection *connection = session->connection;
    if (!permit_read(session, publication->message->topic))
        return;
    /* The common case needs no queue, and so no copy of the message but the one in the channel. */
    if (terms.qos == 0 && takes_messages(connection) && outbox_is_all_written(&session->outbox) &&
        channel_is_writable(connection_channel(connection)))
        write_publish(session, publication->message, terms, 0, false);
    else
        queue_live(session, publication, terms);
}

void sender_remove(struct session *session, uint64_t number)
{
    const struct delivery *delivery = queue_at(&session->outbox.queue, number);
    const size_t size = message_size(delivery->message);
    if (delivery->lease != NULL)
        member_settle(session, delivery->lease, LEASE_DONE);
    if (delivery->logged && worker_stores(session->worker, session->key))
        store_remove_entry(session->worker->store, session->key, number);
    outbox_remove(&session->outbox, number);
    worker_count(session->worker, COUNT_QUEUED, -1);
    if (session->pressure != NULL)
        pressure_relieve(session, size);
}

/* A stored delivery is written only once the log says that it may have been. Else a crash could
 * make us send it again as a new message, under another id. One record marks a whole window of
 * them, but none whose id is still in use: its mark has to follow the end of that use. */
static bool is_marked_as_sent(struct session *session)
{
    struct backlog *backlog = backlog_of(session->connection);
    const struct outbox *outbox = &session->outbox;
    if (outbox->next >= backlog->marked_end) {
        uint64_t end = outbox->next;
        while (end < outbox->queue.end && end - outbox->next < session->connection->window &&
               end - outbox->queue.first < PACKET_ID_COUNT &&
               delivery_is_committed(queue_at(&outbox->queue, end)))
            end++;
        if (end == outbox->next)
            return false;
        backlog->marked_end = end;
        backlog->marked_at = store_mark_sent(session->worker->store, session->key, end);
    }
    return worker_is_durable(session->worker, backlog->marked_at);
}

/* Until it is first sent, it may expire [MQTT-3.3.2-5], or lose its permission in a reload. */
static bool is_still_wanted(struct session *session, const struct delivery *delivery)
{
    if (delivery->sent)
        return true;
    if (message_has_expired(delivery->message)) {
        worker_count(session->worker, COUNT_MESSAGES_EXPIRED, 1);
        return false;
    }
    if (!permit_read(session, delivery->message->topic)) {
        drops_note(session, "the ACL file does not let the client read it");
        return false;
    }
    return true;
}

static void write_delivery(struct session *session, const struct delivery *delivery)
{
    struct outbox *outbox = &session->outbox;
    const uint16_t id = delivery->qos > 0 ? outbox_packet_id(outbox->next) : 0;
    const struct terms terms = {delivery->identifiers, delivery->qos, delivery->retain};
    if (delivery->received) { /* what is sent again is the PUBREL [MQTT-4.4.0-1] */
        backlog_reply_now(session->connection,
                          &(struct control_packet){.type = PACKET_PUBREL, .id = id});
        outbox_advance(outbox);
    } else if (is_still_wanted(session, delivery) &&
               write_publish(session, delivery->message, terms, id, delivery->sent) && id != 0) {
        outbox_advance(outbox);
    } else {
        sender_remove(session, outbox->next);
    }
}

/* Returns false if it has to wait. */
static bool write_next(struct session *session)
{
    const struct delivery *delivery = outbox_peek(&session->outbox, session->connection->window);
    if (delivery == NULL)
        return outbox_is_all_written(&session->outbox);
    if (delivery->logged && !is_marked_as_sent(session)) {
        backlog_wait(session->connection);
        return false;
    }
    write_delivery(session, delivery);
    return true;
}

void sender_pump(struct session *session)
{
    struct connection *connection = session->connection;
    if (!takes_messages(connection))
        return;
    for (size_t slices = 0; channel_is_writable(connection_channel(connection));) {
        if (!outbox_is_all_written(&session->outbox)) {
            if (!write_next(session))
                return;
        } else if (session->replays == NULL || pressure_is_high(session)) {
            return;
        } else if (slices++ < REPLAY_SLICES_PER_TURN) {
            replay_continue(session);
        } else {
            backlog_wait(connection);
            worker_wake(session->worker);
            return;
        }
    }
}

void sender_flush(struct session *session)
{
    while (takes_messages(session->connection) && !outbox_is_all_written(&session->outbox) &&
           write_next(session))
        continue;
}

/* The PUBREL frees the client to forget the id, so it waits until the PUBREC is durable. */
static void release(struct session *session, uint64_t number)
{
    struct delivery *delivery = queue_at(&session->outbox.queue, number);
    struct receipt receipt = {0};
    delivery->received = true;
    if (delivery->logged)
        receipt.position = store_mark_received(session->worker->store, session->key, number);
    const struct control_packet pubrel = {.type = PACKET_PUBREL, .id = outbox_packet_id(number)};
    backlog_reply(session->connection, &pubrel, receipt);
}

void sender_acknowledged(struct session *session, const struct packet *packet)
{
    const bool wants_pubrel = packet->type == PACKET_PUBREC && packet->reason < REASON_UNSPECIFIED;
    uint64_t number;
    if (!outbox_find(&session->outbox, packet->type, packet->id, &number)) {
        const struct control_packet pubrel = {
            .type = PACKET_PUBREL, .id = packet->id, .reason = REASON_PACKET_ID_NOT_FOUND};
        if (wants_pubrel)
            backlog_reply(session->connection, &pubrel, (struct receipt){0});
    } else if (wants_pubrel) {
        release(session, number);
    } else {
        sender_remove(session, number);
        sender_pump(session);
    }
}

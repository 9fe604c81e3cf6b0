#include "core/session/sender.h"

#include "core/client/mqtt_encoder.h"
#include "core/client/waiting.h"
#include "core/session/backpressure.h"
#include "core/session/drops.h"
#include "core/session/member.h"
#include "core/session/queue_expiry.h"
#include "core/session/retained_replay.h"
#include "core/session/sent_mark.h"
#include "core/shard/clock.h"
#include "reactor/log.h"

#include <inttypes.h>

enum {
    REPLAY_SLICES_PER_TURN = 16,
};

static bool takes_messages(const struct connection *connection)
{
    return connection != NULL && connection->pending_acks == 0;
}

static bool write_publish(struct session *session, struct message *message,
                          struct delivery_options options, uint16_t id, bool dup)
{
    if (!mqtt_write_publish(connection_context(session->connection), message, options, id, dup)) {
        drops_note(session, "it is larger than the client's Maximum Packet Size");
        return false;
    }
    REACTOR_TRACE("send", "client \"%s\": \"%.*s\", QoS %u, packet id %u%s", session->client_id,
                  SPAN_ARGUMENTS(message->topic), options.qos, id, dup ? ", DUP" : "");
    worker_count(session->worker, COUNT_PUBLISHES_SENT, 1);
    worker_count(session->worker, COUNT_PAYLOAD_BYTES_SENT, (int64_t)message->payload.length);
    return true;
}

struct delivery *sender_enqueue(struct session *session, struct message *message,
                                struct delivery_options options)
{
    REACTOR_TRACE("queue", "client \"%s\": \"%.*s\" is number %" PRIu64, session->client_id,
                  SPAN_ARGUMENTS(message->topic), session->outbox.queue.end);
    worker_count(session->worker, COUNT_QUEUED, 1);
    if (message->expires_at != 0)
        queue_expiry_expect(session, message->expires_at);
    return queue_push(&session->outbox.queue, message, options);
}

static void queue_live(struct session *session, struct publication *publication,
                       struct delivery_options options)
{
    if (!backpressure_admits(session, publication->source, options.qos))
        return;
    if (publication->message->is_expendable && worker_reserve_memory(session->worker) <= 0) {
        drops_note(session, "--max-memory is reached");
        return;
    }
    sender_enqueue(session, publication->message, options);
    const bool marks_sent =
        session->key != 0 && takes_messages(session->connection) && sent_mark_suits_newest(session);
    persist_place_newest(session->worker, session->key, &session->outbox.queue, marks_sent,
                         &publication->placements);
    sender_pump(session);
}

void sender_offer(struct session *session, struct publication *publication,
                  struct delivery_options options)
{
    const struct connection *connection = session->connection;
    if (!session_may_read(session, publication->message->topic))
        return;
    /* In the common case the message goes straight into the channel, and is never queued. */
    if (options.qos == 0 && takes_messages(connection) && outbox_is_all_written(&session->outbox) &&
        channel_is_writable(connection_channel(connection)))
        write_publish(session, publication->message, options, 0, false);
    else
        queue_live(session, publication, options);
}

/* `progress` is what the client is credited with, if its queue is full. */
static void remove_delivery(struct session *session, uint64_t number, size_t progress)
{
    const struct delivery *delivery = queue_at(&session->outbox.queue, number);
    REACTOR_TRACE("queue", "client \"%s\": number %" PRIu64 " is removed", session->client_id,
                  number);
    if (delivery->lease != NULL)
        member_end_lease(session, delivery->lease, LEASE_DONE);
    persist_removal(session->worker, session->key, &session->outbox.queue, number);
    outbox_remove(&session->outbox, number);
    worker_count(session->worker, COUNT_QUEUED, -1);
    if (session->parts->backpressure != NULL)
        backpressure_relieve(session, progress);
}

void sender_remove(struct session *session, uint64_t number)
{
    remove_delivery(session, number,
                    message_size(queue_at(&session->outbox.queue, number)->message));
}

void sender_remove_expired(struct session *session, uint64_t number)
{
    remove_delivery(session, number, 0);
}

/* Until a message is first sent, it may expire [MQTT-3.3.2-5], or a reload of the access rules may
 * forbid it. Once the client may have seen it, it has to be carried through. */
static bool is_still_wanted(struct session *session, const struct delivery *delivery)
{
    if (delivery->sent)
        return true;
    if (clock_has_passed(delivery->message->expires_at)) {
        worker_count(session->worker, COUNT_MESSAGES_EXPIRED, 1);
        return false;
    }
    if (!session_may_read(session, delivery->message->topic)) {
        drops_note(session, "the ACL file does not let the client read it");
        return false;
    }
    return true;
}

static void write_delivery(struct session *session, const struct delivery *delivery)
{
    struct outbox *outbox = &session->outbox;
    const uint16_t id = delivery->qos > 0 ? packet_id_of(outbox->next) : 0;
    const struct delivery_options options = {delivery->identifiers, delivery->qos,
                                             delivery->retain};
    if (delivery->received) { /* the client has it, so resend only the PUBREL [MQTT-4.4.0-1] */
        /* Its PUBREC may have only just come. Then the answer to that is waiting for the disk, and
         * this PUBREL must not overtake it. */
        reply_send(session->connection, &(struct control_packet){.type = PACKET_PUBREL, .id = id},
                   (struct ack_condition){0});
        outbox_advance(outbox);
    } else if (is_still_wanted(session, delivery) &&
               write_publish(session, delivery->message, options, id, delivery->sent) && id != 0) {
        outbox_advance(outbox);
    } else {
        sender_remove(session, outbox->next); /* it was dropped, or is QoS 0 and so is done */
    }
}

/* Returns false if it has to wait. */
static bool write_next(struct session *session)
{
    const struct delivery *delivery = outbox_peek(&session->outbox, session->connection->window);
    if (delivery == NULL)
        return outbox_is_all_written(&session->outbox);
    if (delivery->logged && !sent_mark_covers_next(session)) {
        waiting_for_progress(session->connection);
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
        } else if (session->replays == NULL || !retained_replay_has_room(session)) {
            return;
        } else if (slices++ < REPLAY_SLICES_PER_TURN) {
            retained_replay_continue(session);
        } else {
            waiting_for_next_turn(connection);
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

/* A member that is not stored has no entry to mark. Its job is taken out of the shared group's
 * stored queue instead, or a restart would give that job to a second member. */
static uint64_t record_pubrec(struct session *session, uint64_t number)
{
    const struct lease *lease = queue_at(&session->outbox.queue, number)->lease;
    if (session->key != 0 || lease == NULL || lease->stored_key == 0)
        return persist_received(session->worker, session->key, &session->outbox.queue, number);
    persist_remove_entry(session->worker, lease->stored_key, lease->number);
    return persist_sync_now(session->worker);
}

/* After our PUBREL the client forgets the packet id, and would take the same PUBLISH for a new one.
 * So the PUBREL waits until the disk knows that the PUBLISH must never be sent again. */
static void send_pubrel(struct session *session, uint64_t number)
{
    outbox_mark_received(&session->outbox, number);
    const struct ack_condition condition = {.position = record_pubrec(session, number)};
    const struct control_packet pubrel = {.type = PACKET_PUBREL, .id = packet_id_of(number)};
    reply_send(session->connection, &pubrel, condition);
}

bool sender_acknowledged(struct session *session, const struct packet *packet)
{
    const bool wants_pubrel = packet->type == PACKET_PUBREC && packet->reason < REASON_UNSPECIFIED;
    uint64_t number;
    if (!outbox_find(&session->outbox, packet->type, packet->id, &number)) {
        if (outbox_has_sent(&session->outbox, number))
            return false;
        const struct control_packet pubrel = {
            .type = PACKET_PUBREL, .id = packet->id, .reason = REASON_PACKET_ID_NOT_FOUND};
        if (wants_pubrel)
            reply_send(session->connection, &pubrel, (struct ack_condition){0});
    } else if (wants_pubrel) {
        send_pubrel(session, number);
    } else {
        sender_remove(session, number);
        sender_pump(session);
    }
    return true;
}

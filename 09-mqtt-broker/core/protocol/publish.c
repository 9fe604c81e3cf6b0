#include "core/protocol/publish.h"

#include "codec/properties.h"
#include "codec/topic.h"
#include "core/client/connection_log.h"
#include "core/client/reply_queue.h"
#include "core/protocol/message_hook.h"
#include "core/routing/delayed.h"
#include "core/routing/route.h"
#include "core/session/session.h"
#include "core/shard/broker.h"
#include "core/shard/clock.h"
#include "core/shard/hooks.h"
#include "core/shard/upcalls.h"
#include "core/state/aliases.h"
#include "core/state/received_ids.h"
#include "reactor/memory.h"

#include <stdlib.h>

static struct fault over_quota(const char *rule)
{
    return (struct fault){REASON_QUOTA_EXCEEDED, rule};
}

/* The message is counted twice if the store may need a copy, which lasts until it is written. */
bool publish_has_room_for(struct worker *worker, const struct message_content *content)
{
    const size_t size =
        content->topic.length + content->properties.length + content->payload.length;
    const int64_t copies = persist_is_on(worker) ? 2 : 1;
    return route_fan_out_fits(worker, content->topic,
                              worker_free_memory(worker) - copies * (int64_t)size);
}

/* A plain QoS 0 message is not refused for lack of memory, because most subscribers can be sent it
 * without any. It is dropped only for those that would have had to queue it. */
static inline struct fault check_publish(const struct session *session,
                                         const struct message_content *content, bool is_delayed)
{
    struct worker *worker = session->worker;
    const struct fault fault = session_may_publish(session, content->topic);
    if (fault.rule != NULL)
        return fault;
    const bool frees_memory = content->retain && content->payload.length == 0;
    if ((content->qos > 0 || content->retain || is_delayed) && !frees_memory &&
        !publish_has_room_for(worker, content))
        return over_quota("--max-memory is reached");
    if (content->qos > 0 && full_groups_match(&worker->broker->full_groups, content->topic))
        return over_quota("a shared group's queue has reached --max-queue-bytes");
    return no_fault;
}

static struct fault route_now(struct connection *connection, struct message *message,
                              const struct commit_extras *extras, struct ack_condition *condition)
{
    struct publication publication = {.message = message, .publisher = connection->session};
    if (message->qos > 0)
        publication.source = channel_handle(connection_channel(connection));
    return route_publish(connection->worker, &publication, extras, condition)
               ? no_fault
               : over_quota("--max-retained-bytes is reached");
}

/* Routes the message, or keeps it until it is due. If it is refused, nobody has got it. */
static struct fault accept_message(struct connection *connection, struct message_content *content,
                                   uint16_t id, struct ack_condition *condition)
{
    const struct session *session = connection->session;
    const bool is_delayed = topic_is_delayed(content->topic);
    uint64_t delay_ms = 0;
    if (is_delayed) {
        const char *rule = topic_split_delayed(content->topic, &delay_ms, &content->topic);
        if (rule != NULL)
            return (struct fault){REASON_BAD_TOPIC, rule};
        if (content->expires_at != 0)
            content->expires_at += delay_ms; /* its lifetime starts when it is due */
    }
    struct fault fault = check_publish(session, content, is_delayed);
    if (fault.rule != NULL)
        return fault;

    /* A stored session must remember a QoS 2 id across a crash, or a resend would be
     * routed again. */
    const struct commit_extras *extras = NULL;
    struct commit_extras remember_id;
    if (content->qos == 2 && session->key != 0) {
        remember_id = (struct commit_extras){.publisher_key = session->key, .received_id = id};
        extras = &remember_id;
    }
    struct message message;
    message_begin_view(&message, content);
    if (!is_delayed)
        fault = route_now(connection, &message, extras, condition);
    else if (!delayed_publish(session->worker, &message, delay_ms, extras, condition))
        fault = over_quota("--max-delayed is reached");
    message_end_view(&message);
    return fault;
}

static void answer_publish(struct connection *connection, const struct packet *packet,
                           enum reason reason, struct ack_condition condition)
{
    if (packet->publish.qos == 0) {
        reply_add_silent(connection, condition);
        return;
    }
    const struct control_packet answer = {
        .type = packet->publish.qos == 1 ? PACKET_PUBACK : PACKET_PUBREC,
        .id = packet->id,
        .reason = (uint8_t)reason,
    };
    reply_send(connection, &answer, condition);
}

/* An internal client's retained message is a copy of another broker's, and at QoS 0 the client does
 * not learn of the refusal. No copy is better than an old one, and removing one needs no room. */
static void clear_stale_copy(struct worker *worker, struct span topic)
{
    if (retained_has(&worker->broker->retained, topic))
        route_internal_publish(worker, (struct message_content){.topic = topic, .retain = true},
                               NULL);
}

/* Version 3 has no acknowledgement that says no. A publish that is not authorised may be
 * acknowledged and thrown away [3.1.1: MQTT-3.3.5-2]. Any other refused publish must not look as if
 * it had been accepted, and closing the connection is the only way to say that. */
static void refuse_publish(struct connection *connection, const struct packet *packet,
                           struct span topic, struct fault fault)
{
    connection_note_refusal(connection, PACKET_PUBLISH, topic, fault.rule);
    const bool is_dropped = fault.reason == REASON_QUOTA_EXCEEDED && packet->publish.qos == 0;
    if (is_dropped && packet->publish.retain && connection->policy->is_internal)
        clear_stale_copy(connection->worker, topic);
    const bool may_go_on = fault.reason == REASON_NOT_AUTHORIZED || is_dropped;
    if (may_go_on || (connection->version == MQTT_5 && !connection->policy->closes_on_refusal))
        answer_publish(connection, packet, fault.reason, (struct ack_condition){0});
    else
        connection_close(connection, fault);
}

static struct fault apply_alias(struct connection *connection, uint16_t alias, struct span *topic)
{
    if (alias == 0 || alias > ALIASES_FROM_CLIENT)
        return (struct fault){REASON_BAD_TOPIC_ALIAS,
                              "a topic alias must be 1 to the Topic Alias Maximum [MQTT-3.3.2-9]"};
    if (topic->length > 0)
        aliases_set(&connection->aliases, alias, *topic);
    *topic = aliases_topic(connection->aliases, alias);
    if (topic->length == 0)
        return (struct fault){REASON_PROTOCOL_ERROR, "a topic alias was used before it was set"};
    return no_fault;
}

static void receive_new_publish(struct connection *connection, const struct packet *packet,
                                struct span topic)
{
    const struct publish *publish = &packet->publish;
    struct message_content content = {
        .topic = topic,
        .properties = publish->properties.raw,
        .payload = publish->payload,
        .qos = publish->qos,
        .retain = publish->retain,
    };
    /* Some properties, such as a topic alias, are for the broker and must not reach subscribers. */
    uint8_t *scratch = NULL;
    if (!properties_all_travel(&publish->properties)) {
        const uint64_t lifetime_ms = message_lifetime_ms(&publish->properties);
        content.expires_at = lifetime_ms != 0 ? clock_now_ms() + lifetime_ms : 0;
        scratch = reactor_alloc(content.properties.length);
        content.properties = properties_copy_travelling(&publish->properties, scratch);
    }
    struct ack_condition condition = {0};
    const struct fault fault = accept_message(connection, &content, packet->id, &condition);
    if (scratch != NULL)
        free(scratch);
    if (fault.rule != NULL) {
        refuse_publish(connection, packet, topic, fault);
        return;
    }
    if (publish->qos == 2)
        session_add_received_id(connection->session, packet->id);
    answer_publish(connection, packet, REASON_SUCCESS, condition);
}

static void act_on_verdict(struct connection *connection, const struct packet *packet,
                           struct span topic, enum ninemq_verdict verdict)
{
    if (verdict == NINEMQ_ACCEPT) {
        receive_new_publish(connection, packet, topic);
    } else if (verdict == NINEMQ_DISCARD) {
        if (packet->publish.qos == 2)
            session_add_received_id(connection->session, packet->id);
        answer_publish(connection, packet, REASON_SUCCESS, (struct ack_condition){0});
    } else if (verdict == NINEMQ_REFUSE) {
        refuse_publish(connection, packet, topic,
                       (struct fault){REASON_NOT_AUTHORIZED, "the message hook said no"});
    } else {
        connection_close(
            connection,
            (struct fault){REASON_SERVER_BUSY, verdict == NINEMQ_LATER
                                                   ? "the message hook did not answer in time"
                                                   : "the message hook cannot take messages now"});
    }
}

/* The checks come first, so that the hook does no work for a message that we would refuse. They are
 * made again after its answer, since the rules or the free memory may have changed by then. */
static void ask_message_hook(struct connection *connection, const struct packet *packet,
                             struct span topic)
{
    if (topic_is_delayed(topic) || connection->policy->is_internal) {
        receive_new_publish(connection, packet, topic);
        return;
    }
    const struct publish *publish = &packet->publish;
    const struct message_content content = {.topic = topic,
                                            .payload = publish->payload,
                                            .qos = publish->qos,
                                            .retain = publish->retain};
    const struct fault fault = check_publish(connection->session, &content, false);
    if (fault.rule != NULL)
        refuse_publish(connection, packet, topic, fault);
    else
        message_hook_ask(connection, packet, &content, act_on_verdict);
}

void publish_receive(struct connection *connection, const struct packet *packet)
{
    const struct publish *publish = &packet->publish;
    const struct session *session = connection->session;
    struct span topic = publish->topic;
    worker_count(session->worker, COUNT_PUBLISHES_RECEIVED, 1);
    worker_count(session->worker, COUNT_PAYLOAD_BYTES_RECEIVED, (int64_t)publish->payload.length);
    if (properties_have(&publish->properties, PROPERTY_TOPIC_ALIAS)) {
        const struct fault fault = apply_alias(connection, publish->properties.topic_alias, &topic);
        if (fault.rule != NULL) {
            connection_close(connection, fault);
            return;
        }
    }
    /* A resent QoS 2 message is answered but not routed again. Its first copy may still be on its
     * way to the disk, so the answer waits for that. */
    if (publish->qos == 2 && received_ids_has(session->parts->received_ids, packet->id))
        answer_publish(connection, packet, REASON_SUCCESS,
                       commit_barrier(session->worker, session->key != 0));
    else if (hooks_want_message(session->worker, topic))
        ask_message_hook(connection, packet, topic);
    else
        receive_new_publish(connection, packet, topic);
}

void publish_receive_pubrel(struct connection *connection, uint16_t id)
{
    struct session *session = connection->session;
    const bool is_known = received_ids_remove(&session->parts->received_ids, id);
    const struct control_packet pubcomp = {
        .type = PACKET_PUBCOMP,
        .id = id,
        .reason = is_known ? REASON_SUCCESS : REASON_PACKET_ID_NOT_FOUND,
    };
    /* After the PUBCOMP the client may use the id for a new message, so the disk must have let go
     * of it first. That holds for a resent PUBREL too, whose first copy may not be durable yet. */
    reply_send(connection, &pubcomp,
               is_known ? commit_release_id(session->worker, session->key, id)
                        : commit_barrier(session->worker, session->key != 0));
}

void publish_forget_aliases(struct connection *connection)
{
    aliases_free(connection->aliases);
    connection->aliases = NULL;
}

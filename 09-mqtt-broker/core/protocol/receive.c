#include "core/protocol/receive.h"

#include "base/wall_clock.h"
#include "codec/properties.h"
#include "core/client/reply_queue.h"
#include "core/protocol/subscribe.h"
#include "core/session/sender.h"
#include "core/session/will.h"
#include "core/shard/authorize.h"
#include "core/shard/broker.h"
#include "core/state/aliases.h"
#include "core/state/received_ids.h"
#include "reactor/memory.h"

#include <stdlib.h>

static struct fault over_quota(const char *rule)
{
    return (struct fault){REASON_QUOTA_EXCEEDED, rule};
}

/* A QoS 0 message that finds no memory is dropped where it would have been queued. */
static struct fault check_publish(const struct session *session, const struct message *message,
                                  bool is_delayed)
{
    struct worker *worker = session->worker;
    const struct fault fault = permit_publish(session, message->topic);
    if (fault.rule != NULL)
        return fault;
    const bool frees_memory = message->retain && message->payload.length == 0;
    if ((message->qos > 0 || message->retain || is_delayed) && !frees_memory &&
        worker_is_out_of_memory(worker))
        return over_quota("--max-memory is reached");
    if (message->qos > 0 && full_groups_match(&worker->broker->full_groups, message->topic))
        return over_quota("a shared group's queue has reached --max-queue-bytes");
    return no_fault;
}

/* Routes the message, or holds it until it is due. A refusal changes nothing. */
static struct fault accept_message(struct connection *connection, struct message *message,
                                   uint16_t id, struct receipt *receipt)
{
    const struct session *session = connection->session;
    const bool is_delayed = topic_is_delayed(message->topic);
    uint64_t delay_ms = 0;
    if (is_delayed) {
        const char *rule = topic_split_delayed(message->topic, &delay_ms, &message->topic);
        if (rule != NULL)
            return (struct fault){REASON_BAD_TOPIC, rule};
    }
    const struct fault fault = check_publish(session, message, is_delayed);
    if (fault.rule != NULL)
        return fault;

    const struct effects *effects = NULL;
    struct effects inbound;
    if (message->qos == 2 && session->key != 0) {
        inbound = (struct effects){.inbound_key = session->key, .inbound_id = id};
        effects = &inbound;
    }
    if (is_delayed)
        return delayed_publish(session->worker, message, delay_ms, effects, receipt)
                   ? no_fault
                   : over_quota("--max-delayed is reached");
    struct publication publication = {.message = message, .publisher = session};
    if (message->qos > 0)
        publication.source = channel_handle(connection_channel(connection));
    return route_publish(session->worker, &publication, effects, receipt)
               ? no_fault
               : over_quota("--max-retained-bytes is reached");
}

static void answer_publish(struct connection *connection, const struct packet *packet,
                           enum reason reason, struct receipt receipt)
{
    if (packet->publish.qos == 0) {
        backlog_await(connection, receipt);
        return;
    }
    const struct control_packet answer = {
        .type = packet->publish.qos == 1 ? PACKET_PUBACK : PACKET_PUBREC,
        .id = packet->id,
        .reason = (uint8_t)reason,
    };
    backlog_reply(connection, &answer, receipt);
}

/* Version 3 has no negative acknowledgement. It may acknowledge a publish that is not authorised
 * [3.1.1: MQTT-3.3.5-2]; any other must not look accepted, and only closing says so. */
static void refuse_publish(struct connection *connection, const struct packet *packet,
                           struct span topic, struct fault fault)
{
    connection_note_refusal(connection, PACKET_PUBLISH, topic, fault.rule);
    const bool may_go_on = fault.reason == REASON_NOT_AUTHORIZED ||
                           (fault.reason == REASON_QUOTA_EXCEEDED && packet->publish.qos == 0);
    if (connection->version == MQTT_5 || may_go_on)
        answer_publish(connection, packet, fault.reason, (struct receipt){0});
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
    uint8_t *scratch = NULL;
    if (!properties_all_travel(&publish->properties)) {
        const uint64_t lifetime_ms = message_lifetime_ms(&publish->properties);
        content.expires_at = lifetime_ms != 0 ? wall_clock_ms() + lifetime_ms : 0;
        scratch = reactor_alloc(content.properties.length);
        content.properties = properties_copy_travelling(&publish->properties, scratch);
    }
    struct message message;
    struct receipt receipt = {0};
    message_begin_view(&message, &content);
    const struct fault fault = accept_message(connection, &message, packet->id, &receipt);
    message_end_view(&message);
    if (scratch != NULL)
        free(scratch);
    if (fault.rule != NULL) {
        refuse_publish(connection, packet, topic, fault);
        return;
    }
    if (publish->qos == 2)
        inbound_add(&connection->session->inbound_ids, packet->id);
    answer_publish(connection, packet, REASON_SUCCESS, receipt);
}

static void receive_publish(struct connection *connection, const struct packet *packet)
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
    /* The first copy of a repeat may still be on its way to the disk. */
    if (publish->qos == 2 && inbound_has(session->inbound_ids, packet->id))
        answer_publish(connection, packet, REASON_SUCCESS,
                       commit_barrier(session->worker, session->key != 0));
    else
        receive_new_publish(connection, packet, topic);
}

static void receive_pubrel(struct connection *connection, uint16_t id)
{
    struct session *session = connection->session;
    const bool known = inbound_remove(&session->inbound_ids, id);
    const struct commit release = {
        .effects = {.inbound_key = known ? session->key : 0, .inbound_id = id},
        .covers_whole_log = session->key != 0,
    };
    const struct control_packet pubcomp = {
        .type = PACKET_PUBCOMP,
        .id = id,
        .reason = known ? REASON_SUCCESS : REASON_PACKET_ID_NOT_FOUND,
    };
    backlog_reply(connection, &pubcomp, commit_submit(session->worker, &release));
}

static void receive_disconnect(struct connection *connection, const struct packet *packet)
{
    struct session *session = connection->session;
    if (properties_have(&packet->properties, PROPERTY_SESSION_EXPIRY)) {
        if (session->expiry_seconds == 0 && packet->properties.session_expiry != 0) {
            connection_close(connection,
                             (struct fault){REASON_PROTOCOL_ERROR,
                                            "a session expiry of 0 cannot be raised on leaving"});
            return;
        }
        session->expiry_seconds = packet->properties.session_expiry;
    }
    if (packet->reason == REASON_SUCCESS)
        will_cancel(session); /* [MQTT-3.14.4-3] */
    connection->said_disconnect = true;
    connection_close_when_answered(connection);
}

void receive_in_order(struct connection *connection, const struct packet *packet)
{
    if (connection->said_disconnect)
        return;
    if (packet->type == PACKET_PUBLISH)
        receive_publish(connection, packet);
    else if (packet->type == PACKET_PUBREL) /* ahead of a parked repeat, it would make that new */
        receive_pubrel(connection, packet->id);
    else if (packet->type == PACKET_SUBSCRIBE)
        subscribe_receive(connection, packet);
    else if (packet->type == PACKET_UNSUBSCRIBE)
        subscribe_receive_unsubscribe(connection, packet);
    else
        receive_disconnect(connection, packet);
}

static bool exceeds_receive_maximum(struct connection *connection, const struct packet *packet)
{
    return connection->version == MQTT_5 && packet->type == PACKET_PUBLISH &&
           packet->publish.qos > 0 && ++connection->unanswered > CONNECTION_RECEIVE_MAXIMUM;
}

void receive_packet(struct connection *connection, const struct packet *packet)
{
    switch (packet->type) {
    case PACKET_PUBACK:
    case PACKET_PUBREC:
    case PACKET_PUBCOMP:
        sender_acknowledged(connection->session, packet);
        break;
    case PACKET_PINGREQ:
        backlog_reply(connection, &(struct control_packet){.type = PACKET_PINGRESP},
                      (struct receipt){0});
        break;
    default:
        if (exceeds_receive_maximum(connection, packet))
            connection_end(connection,
                           (struct fault){REASON_RECEIVE_MAXIMUM_EXCEEDED,
                                          "the Receive Maximum was exceeded [MQTT-3.3.4-7]"});
        else if (!backlog_park(connection, packet))
            receive_in_order(connection, packet);
    }
}

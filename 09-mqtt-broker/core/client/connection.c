#include "core/client/connection.h"

#include "base/wall_clock.h"
#include "codec/wire.h"
#include "core/client/mqtt_encoder.h"
#include "core/client/reply_queue.h"
#include "core/protocol/login.h"
#include "core/protocol/mqtt_decoder.h"
#include "core/protocol/receive.h"
#include "core/session/sender.h"
#include "core/shard/broker.h"
#include "core/state/aliases.h"
#include "reactor/idle_state.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_UNREAD_REPLIES = 64 * 1024,
    REFUSALS_ALWAYS_LOGGED = 32,
    LOGGED_NAME_LENGTH = 200,
    LOG_DETAIL_SIZE = 512,
};

static const struct fault lost = {REASON_SUCCESS, "connection lost"};

static struct span shortened(struct span name)
{
    return (struct span){name.data,
                         name.length < LOGGED_NAME_LENGTH ? name.length : LOGGED_NAME_LENGTH};
}

void connection_log(const struct connection *connection, const char *format, ...)
{
    char address[CHANNEL_ADDRESS_SIZE];
    char detail[LOG_DETAIL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    channel_peer(connection_channel(connection), address);
    if (connection->session == NULL) {
        reactor_log("%s: %s", address, detail);
        return;
    }
    const struct span client_id = shortened(session_client_id(connection->session));
    reactor_log("%s client \"%.*s\": %s", address, SPAN_ARGUMENTS(client_id), detail);
}

void connection_note_refusal(struct connection *connection, enum packet_type type,
                             struct span topic, const char *rule)
{
    const uint32_t count = ++connection->refusals;
    const bool is_power_of_two = (count & (count - 1)) == 0;
    worker_count(connection->worker, COUNT_REFUSED, 1);
    topic = shortened(topic);
    if (count <= REFUSALS_ALWAYS_LOGGED || is_power_of_two)
        connection_log(connection, "%s to \"%.*s\" refused: %s (%u so far)", packet_type_name(type),
                       SPAN_ARGUMENTS(topic), rule, count);
}

void connection_restart_keep_alive(const struct connection *connection)
{
    const uint32_t seconds = connection->keep_alive_suspended ? 0 : connection->keep_alive;
    idle_state_set(connection->idle, seconds * MS_PER_SECOND * 3 / 2, 0);
}

void connection_update_reading(struct connection *connection)
{
    if (connection->state != CONNECTION_ATTACHED || connection->is_heard_out)
        return;
    struct channel *channel = connection_channel(connection);
    const bool is_our_doing = backlog_is_full(connection) || connection->said_disconnect ||
                              connection->input_ended || connection->worker->stopping;
    if (is_our_doing != connection->keep_alive_suspended) {
        connection->keep_alive_suspended = is_our_doing;
        connection_restart_keep_alive(connection);
    }
    const bool should_read = !is_our_doing && connection->unread_replies <= MAX_UNREAD_REPLIES;
    if (should_read && !channel_is_reading(channel))
        channel_resume_reading(channel);
    else if (!should_read)
        channel_pause_reading(channel);
}

void connection_resume(struct connection *connection)
{
    if (connection->state == CONNECTION_ATTACHED)
        backlog_resume(connection);
    if (connection->state != CONNECTION_ATTACHED)
        return;
    sender_pump(connection->session);
    connection_update_reading(connection);
    backlog_trim(connection);
    if (connection->said_disconnect || connection->input_ended)
        connection_close_when_answered(connection);
}

/* Otherwise connection_resume asks again, as the answers go out. */
void connection_close_when_answered(struct connection *connection)
{
    if (backlog_is_answered(connection))
        connection_close(connection, lost);
    else
        connection_update_reading(connection);
}

static void send_disconnect(struct connection *connection, struct fault why)
{
    const char *reference = connection->worker->broker->settings->server_reference;
    struct control_packet packet = {.type = PACKET_DISCONNECT, .reason = (uint8_t)why.reason};
    enum property_id property = PROPERTY_REASON_STRING;
    struct span text = span_of(why.rule);
    if (why.reason == REASON_SHUTTING_DOWN && reference != NULL) {
        packet.reason = REASON_USE_ANOTHER_SERVER;
        property = PROPERTY_SERVER_REFERENCE;
        text = span_of(reference);
    }
    uint8_t *start = reactor_alloc(1 + 2 + text.length);
    uint8_t *end = start;
    write_u8(&end, property);
    write_string(&end, text);
    packet.properties = (struct span){start, (size_t)(end - start)};
    if (!mqtt_write_control(connection->context, &packet)) { /* [MQTT-3.14.2-3] */
        packet.properties.length = 0;
        mqtt_write_control(connection->context, &packet);
    }
    free(start);
}

/* A DISCONNECT may only follow a CONNACK [MQTT-3.14.0-1]; before one, the CONNACK says no. */
static void tell_client(struct connection *connection, struct fault why)
{
    if (connection->connack_sent && connection->version == MQTT_5)
        send_disconnect(connection, why);
    else if (connection->session == NULL && encode_can_refuse(why.reason, connection->version))
        mqtt_write_control(connection->context, &(struct control_packet){
                                                    .type = PACKET_CONNACK,
                                                    .reason = (uint8_t)why.reason,
                                                });
}

void connection_close(struct connection *connection, struct fault why)
{
    if (connection->state == CONNECTION_CLOSED)
        return;
    connection->state = CONNECTION_CLOSED;
    if (connection->said_disconnect)
        why = (struct fault){REASON_SUCCESS, "disconnect"};
    if (why.reason != REASON_SUCCESS && why.reason != REASON_SHUTTING_DOWN)
        connection_log(connection, "closing: %s", why.rule);
    if (why.reason != REASON_SUCCESS)
        tell_client(connection, why);
    backlog_discard(connection);

    struct session *session = connection->session;
    if (session != NULL) {
        connection->worker->broker->connected--;
        worker_count(connection->worker, COUNT_CONNECTED, -1);
        session->connection = NULL;
        sys_announce_offline(session, connection_channel(connection), why.rule);
        connection->session = NULL;
        session_detach(session);
    }
    channel_close(connection_channel(connection), NULL);
}

void connection_end(struct connection *connection, struct fault why)
{
    backlog_route_parked(connection);
    connection_close(connection, why);
}

void connection_stop_input(struct connection *connection)
{
    backlog_route_parked(connection);
    connection_update_reading(connection);
}

void connection_shut_down(struct connection *connection)
{
    if (connection->state == CONNECTION_ATTACHED)
        sender_flush(connection->session);
    connection_close(connection, (struct fault){REASON_SHUTTING_DOWN, "shutdown"});
}

static void on_read(struct handler_context *context, struct pipeline_message *message)
{
    struct connection *connection = handler_state(context);
    struct decoded *decoded = CONTAINER_OF(message, struct decoded, base);
    worker_count(connection->worker, COUNT_PACKETS_RECEIVED, 1);
    if (connection->state == CONNECTION_AWAITING_CONNECT)
        login_begin(connection, &decoded->packet, decoded->fault);
    else if (decoded->fault.rule != NULL)
        connection_end(connection, decoded->fault);
    else if (connection->state == CONNECTION_ATTACHED)
        receive_packet(connection, &decoded->packet);
}

static void on_idle(struct connection *connection)
{
    if (connection->state == CONNECTION_AWAITING_CONNECT)
        connection_close(connection, (struct fault){REASON_KEEP_ALIVE_TIMEOUT,
                                                    "no CONNECT within --connect-timeout"});
    else if (connection->connack_sent)
        connection_end(connection, (struct fault){REASON_KEEP_ALIVE_TIMEOUT, "keep-alive timeout"});
}

static void on_event(struct handler_context *context, enum channel_event event)
{
    struct connection *connection = handler_state(context);
    switch (event) {
    case CHANNEL_ARRIVED:
        connection->worker =
            &connection->worker->broker->workers[event_loop_index(channel_loop(context->channel))];
        login_arrived(connection);
        break;
    case CHANNEL_WRITABILITY_CHANGED:
        if (channel_is_writable(context->channel)) {
            connection->unread_replies = 0;
            connection_resume(connection);
        }
        break;
    case CHANNEL_READ_IDLE:
        on_idle(connection);
        break;
    case CHANNEL_INPUT_ENDED:
        connection->input_ended = true;
        connection_close_when_answered(connection);
        break;
    case CHANNEL_SHUTTING_DOWN:
        connection_shut_down(connection);
        break;
    case CHANNEL_INACTIVE:
        connection_end(connection, lost);
        break;
    default:
        break;
    }
}

static void on_error(struct handler_context *context, const char *cause)
{
    connection_end(handler_state(context), (struct fault){REASON_UNSPECIFIED, cause});
}

static void on_removed(struct handler_context *context)
{
    struct connection *connection = handler_state(context);
    login_free(connection->login);
    aliases_free(connection->aliases);
}

static const struct handler connection_handler = {
    .name = "mqtt-connection",
    .state_size = sizeof(struct connection),
    .read = on_read,
    .event = on_event,
    .error = on_error,
    .removed = on_removed,
};

void connection_add_handlers(struct channel *channel, struct broker *broker, bool is_trusted)
{
    const struct limits *limits = &broker->settings->limits;
    mqtt_decoder_add(channel, limits);
    /* Behind the decoder only whole packets count, so a dribble of bytes keeps nothing alive. */
    struct handler_context *idle =
        idle_state_add(channel, (uint32_t)(limits->connect_seconds * MS_PER_SECOND), 0);
    mqtt_encoder_add(channel);
    struct handler_context *context = pipeline_add_last(channel, &connection_handler);
    *(struct connection *)handler_state(context) = (struct connection){
        .context = context,
        .worker = &broker->workers[event_loop_index(channel_loop(channel))],
        .idle = idle,
        .is_trusted = is_trusted,
    };
}

struct connection *connection_of(const struct channel *channel)
{
    if (channel == NULL)
        return NULL;
    struct connection *connection = handler_state(pipeline_find(channel, &connection_handler));
    return connection->state != CONNECTION_CLOSED ? connection : NULL;
}

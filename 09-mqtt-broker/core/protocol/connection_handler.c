/* The last handler of an MQTT pipeline. Every packet and event of a connection comes here first,
 * and is passed to the module that deals with it. It runs on the loop that the channel is on. */
#include "base/time_units.h"
#include "core/client/mqtt_encoder.h"
#include "core/client/reading.h"
#include "core/client/waiting.h"
#include "core/protocol/closing.h"
#include "core/protocol/defer.h"
#include "core/protocol/login.h"
#include "core/protocol/mqtt_decoder.h"
#include "core/protocol/publish.h"
#include "core/protocol/receive.h"
#include "core/protocol/shedding.h"
#include "core/session/sender.h"
#include "core/session/sent_mark.h"
#include "core/shard/broker.h"
#include "reactor/idle_state.h"
#include "reactor/memory.h"

void connection_resume(struct connection *connection)
{
    if (connection->state != CONNECTION_ATTACHED)
        return;
    reply_send_ready(connection);
    defer_resume(connection);
    if (connection->state != CONNECTION_ATTACHED) /* a deferred packet has closed it */
        return;
    sender_pump(connection->session);
    reading_update(connection);
    if (!sent_mark_is_ahead(connection->session))
        waiting_trim(connection);
    shedding_measure(connection);
    if (connection->said_disconnect || connection->input_ended)
        connection_close_when_answered(connection);
}

static void on_read(struct handler_context *context, struct pipeline_message *message)
{
    struct connection *connection = handler_state(context);
    struct decoded *decoded = CONTAINER_OF(message, struct decoded, base);
    worker_count(connection->worker, COUNT_PACKETS_RECEIVED, 1);
    if (connection->state == CONNECTION_AWAITING_CONNECT)
        login_begin(connection, &decoded->packet, decoded->fault);
    else if (decoded->fault.rule != NULL)
        connection_drain_and_close(connection, decoded->fault);
    else if (connection->state == CONNECTION_ATTACHED)
        receive_packet(connection, &decoded->packet);
}

static void on_idle(struct connection *connection)
{
    if (connection->state == CONNECTION_AWAITING_CONNECT)
        connection_close(connection, (struct fault){REASON_KEEP_ALIVE_TIMEOUT,
                                                    "no CONNECT within --connect-timeout"});
    else if (connection->connack_sent)
        connection_drain_and_close(connection,
                                   (struct fault){REASON_KEEP_ALIVE_TIMEOUT, "keep-alive timeout"});
}

static void on_event(struct handler_context *context, enum channel_event event)
{
    struct connection *connection = handler_state(context);
    switch (event) {
    case CHANNEL_LEAVING:
        shedding_forget(connection);
        break;
    case CHANNEL_ARRIVED:
        connection_note_move(connection);
        login_arrived(connection);
        break;
    case CHANNEL_WRITABILITY_CHANGED:
        if (channel_is_writable(context->channel)) {
            reading_forget_unread_replies(connection);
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
        connection_drain_and_close(connection, connection_lost);
        break;
    default:
        break;
    }
}

static void on_error(struct handler_context *context, const char *cause)
{
    connection_drain_and_close(handler_state(context), (struct fault){REASON_UNSPECIFIED, cause});
}

static void on_removed(struct handler_context *context)
{
    struct connection *connection = handler_state(context);
    shedding_forget(connection);
    login_end(connection);
    publish_forget_aliases(connection);
}

static const struct handler connection_handler = {
    .name = "mqtt-connection",
    .state_size = sizeof(struct connection),
    .read = on_read,
    .event = on_event,
    .error = on_error,
    .removed = on_removed,
};

void broker_add_handlers(struct channel *channel, struct broker *broker,
                         const struct client_policy *policy)
{
    const struct limits *limits = &broker->settings->limits;
    mqtt_decoder_add(channel, &broker->workers[0]);
    /* The idle handler comes after the decoder, so it sees only whole packets. A client cannot keep
     * its connection alive by sending one byte now and then. */
    idle_state_add(channel, (uint32_t)(limits->connect_seconds * MS_PER_SECOND), 0);
    mqtt_encoder_add(channel);
    connection_init(pipeline_add_last(channel, &connection_handler),
                    broker_worker_on(broker, channel_loop(channel)), policy);
    shedding_after_read(connection_of(channel));
}

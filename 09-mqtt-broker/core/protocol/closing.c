#include "core/protocol/closing.h"

#include "codec/wire.h"
#include "core/client/connection_log.h"
#include "core/client/mqtt_encoder.h"
#include "core/client/reading.h"
#include "core/client/waiting.h"
#include "core/protocol/defer.h"
#include "core/protocol/login.h"
#include "core/protocol/presence.h"
#include "core/protocol/shedding.h"
#include "core/routing/sys_events.h"
#include "core/session/sender.h"
#include "core/session/session_lifecycle.h"
#include "core/shard/broker.h"
#include "reactor/memory.h"

#include <stdlib.h>

/* If replies are still waiting, connection_resume calls this again as they go out. A connection
 * with a successor is left for the take-over to close, so that its device is not said to
 * have left. */
void connection_close_when_answered(struct connection *connection)
{
    if (waiting_is_answered(connection) && !connection->has_successor)
        connection_close(connection, connection_lost);
    else
        reading_update(connection);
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
    /* If the text makes the packet too large for the client, leave it out [MQTT-3.14.2-3]. */
    if (!mqtt_write_control(connection_context(connection), &packet)) {
        packet.properties.length = 0;
        mqtt_write_control(connection_context(connection), &packet);
    }
    free(start);
}

/* A DISCONNECT may only follow a CONNACK [MQTT-3.14.0-1]. A client that has not been accepted is
 * told in a CONNACK instead. */
static void tell_client(struct connection *connection, struct fault why)
{
    if (connection->connack_sent && connection->version == MQTT_5)
        send_disconnect(connection, why);
    else if (connection->session == NULL && encode_can_refuse(why.reason, connection->version))
        mqtt_write_control(connection_context(connection), &(struct control_packet){
                                                               .type = PACKET_CONNACK,
                                                               .reason = (uint8_t)why.reason,
                                                           });
}

/* The session loses its connection before the event is published. Otherwise a client that has
 * subscribed to that event would be sent it on the connection that is closing. */
static void leave_session(struct connection *connection, const char *reason)
{
    struct session *session = connection->session;
    broker_return_connection_slot(connection->worker->broker);
    worker_count(connection->worker, COUNT_CONNECTED, -1);
    session_set_connection(session, NULL);
    connection_detach(connection);
    sys_announce_offline(session, connection_channel(connection), reason);
    session_detach(session);
}

static void tear_down(struct connection *connection, struct fault why)
{
    worker_assert_not_routing(connection->worker);
    /* A CONNECT can be large, and one turn can close thousands. So it is freed now, and not with
     * the channel at the end of the turn. */
    if (connection->state == CONNECTION_LOGGING_IN)
        login_end(connection);
    connection_mark_closed(connection);
    if (why.reason != REASON_SUCCESS)
        tell_client(connection, why);
    if (waiting_has_question(connection))
        connection_log(connection,
                       "the message hook has not answered: that message and those behind "
                       "it are dropped, unacknowledged");
    waiting_discard(connection);
    shedding_measure(connection);
    if (connection->session != NULL) {
        presence_offline(connection, why);
        leave_session(connection, why.rule);
    }
    channel_close(connection_channel(connection), NULL);
}

void connection_close(struct connection *connection, struct fault why)
{
    if (connection->state == CONNECTION_CLOSED)
        return;
    if (connection->said_disconnect)
        why = (struct fault){REASON_SUCCESS, "disconnect"};
    connection_log_end(connection, why);
    tear_down(connection, why);
}

void connection_refuse(struct connection *connection, const struct connect *connect,
                       struct fault why)
{
    connection_log_refused_login(connection, connect, why.rule);
    tear_down(connection, why);
}

void connection_drain_and_close(struct connection *connection, struct fault why)
{
    defer_drain(connection);
    connection_close(connection, why);
}

void connection_stop_input(struct connection *connection)
{
    defer_drain(connection);
    reading_update(connection);
}

void connection_shut_down(struct connection *connection)
{
    if (connection->state == CONNECTION_ATTACHED) {
        reply_send_ready(connection);
        sender_flush(connection->session);
    }
    connection_close(connection, (struct fault){REASON_SHUTTING_DOWN, "shutdown"});
}

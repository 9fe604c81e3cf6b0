#include "core/protocol/receive.h"

#include "core/client/reply_queue.h"
#include "core/protocol/closing.h"
#include "core/protocol/defer.h"
#include "core/protocol/publish.h"
#include "core/protocol/subscribe.h"
#include "core/session/sender.h"
#include "core/session/will.h"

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
        session_set_expiry(session, session_expiry_asked(packet->properties.session_expiry));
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
    const uint64_t work_before = connection->worker->routing_work;
    if (packet->type == PACKET_PUBLISH)
        publish_receive(connection, packet);
    else if (packet->type == PACKET_PUBREL)
        publish_receive_pubrel(connection, packet->id);
    else if (packet->type == PACKET_SUBSCRIBE || packet->type == PACKET_UNSUBSCRIBE)
        subscribe_receive(connection, packet);
    else
        receive_disconnect(connection, packet);
    defer_charge(connection, connection->worker->routing_work - work_before);
}

static bool exceeds_receive_maximum(struct connection *connection, const struct packet *packet)
{
    return connection->version == MQTT_5 && packet->type == PACKET_PUBLISH &&
           packet->publish.qos > 0 &&
           reply_count_unanswered(connection) > CONNECTION_RECEIVE_MAXIMUM;
}

/* Pings, and answers to our own publishes, are acted on at once. Everything else keeps its order. A
 * PUBREL must wait behind deferred packets too. If it went first, it would free the packet id, and
 * a deferred resend of that PUBLISH would be delivered a second time. */
void receive_packet(struct connection *connection, const struct packet *packet)
{
    switch (packet->type) {
    case PACKET_PUBACK:
    case PACKET_PUBREC:
    case PACKET_PUBCOMP:
        if (!sender_acknowledged(connection->session, packet))
            connection_drain_and_close(
                connection,
                (struct fault){
                    REASON_PROTOCOL_ERROR,
                    "QoS 1 is answered with PUBACK, and QoS 2 with PUBREC and then PUBCOMP"});
        break;
    case PACKET_PINGREQ:
        reply_send(connection, &(struct control_packet){.type = PACKET_PINGRESP},
                   (struct ack_condition){0});
        break;
    default:
        if (exceeds_receive_maximum(connection, packet))
            connection_drain_and_close(
                connection, (struct fault){REASON_RECEIVE_MAXIMUM_EXCEEDED,
                                           "the Receive Maximum was exceeded [MQTT-3.3.4-7]"});
        else if (!defer_if_needed(connection, packet))
            receive_in_order(connection, packet);
    }
}

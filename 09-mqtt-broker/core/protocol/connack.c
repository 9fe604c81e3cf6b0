#include "core/protocol/connack.h"

#include "codec/wire.h"
#include "core/client/reply_queue.h"
#include "core/state/aliases.h"

enum {
    CONNACK_PROPERTIES_SIZE = 64,

    /* The sizes of what connack_send always writes, and of its two optional properties. */
    BARE_CONNACK_SIZE = 16,
    SERVER_KEEP_ALIVE_SIZE = 3,
    ASSIGNED_ID_PROPERTY_SIZE = 3 + ASSIGNED_ID_SIZE - 1,
};

/* Older clients cannot be told a Server Keep Alive, so they keep their own. */
static uint16_t keep_alive_of(const struct connect *connect, const struct limits *limits)
{
    const uint16_t longest = (uint16_t)limits->keep_alive_seconds;
    const bool is_too_long = connect->keep_alive == 0 || connect->keep_alive > longest;
    return connect->version == MQTT_5 && longest != 0 && is_too_long ? longest
                                                                     : connect->keep_alive;
}

bool connack_fits(const struct connect *connect, const struct limits *limits)
{
    uint32_t size = BARE_CONNACK_SIZE;
    if (keep_alive_of(connect, limits) != connect->keep_alive)
        size += SERVER_KEEP_ALIVE_SIZE;
    if (connect->client_id.length == 0)
        size += ASSIGNED_ID_PROPERTY_SIZE;
    return connect->properties.maximum_packet_size == 0 ||
           connect->properties.maximum_packet_size >= size;
}

void connack_agree_on_limits(struct connection *connection, const struct connect *connect)
{
    const struct limits *limits = connection->worker->limits;
    const uint16_t window = connect->properties.receive_maximum;
    connection->window =
        window && window < limits->in_flight ? window : (uint16_t)limits->in_flight;
    connection->keep_alive = keep_alive_of(connect, limits);
}

void connack_send(struct connection *connection, const struct connect *connect,
                  bool id_was_assigned, bool resumed, struct ack_condition condition)
{
    uint8_t properties[CONNACK_PROPERTIES_SIZE];
    uint8_t *end = properties;
    write_u8(&end, PROPERTY_RECEIVE_MAXIMUM);
    write_u16(&end, CONNECTION_RECEIVE_MAXIMUM);
    write_u8(&end, PROPERTY_TOPIC_ALIAS_MAXIMUM);
    write_u16(&end, ALIASES_FROM_CLIENT);
    write_u8(&end, PROPERTY_MAXIMUM_PACKET_SIZE);
    write_u32(&end, (uint32_t)connection->worker->limits->packet_bytes);
    if (connection->keep_alive != connect->keep_alive) {
        write_u8(&end, PROPERTY_SERVER_KEEP_ALIVE);
        write_u16(&end, connection->keep_alive);
    }
    if (id_was_assigned) {
        write_u8(&end, PROPERTY_ASSIGNED_CLIENT_ID);
        write_string(&end, connect->client_id);
    }
    const struct control_packet connack = {
        .type = PACKET_CONNACK,
        .session_present = resumed,
        .properties = {properties, (size_t)(end - properties)},
    };
    reply_send(connection, &connack, condition);
}

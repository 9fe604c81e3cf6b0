/* Encodes the packets that a client sends. See mqtt.h. */
#include "engine/mqtt.h"

#include <string.h>

enum {
    CLEAN_START = 0x02,
    HAS_WILL = 0x04,
    RESERVED_FLAGS = 0x02,
    SESSION_EXPIRY = 0x11
};

struct mqtt_span mqtt_text(const char *text)
{
    return (struct mqtt_span){(const uint8_t *)text, strlen(text)};
}

/* Adds a whole packet to `out`, writes its fixed header, and returns where the body goes. */
static uint8_t *begin_packet(struct bytes *out, enum mqtt_type type, unsigned flags, size_t size)
{
    size_t header_size = 2;
    for (size_t rest = size >> 7; rest > 0; rest >>= 7)
        header_size++;
    uint8_t *cursor = bytes_extend(out, header_size + size);
    *cursor++ = (uint8_t)((unsigned)type << 4 | flags);
    for (; size > 0x7f; size >>= 7)
        *cursor++ = (uint8_t)(size | 0x80);
    *cursor++ = (uint8_t)size;
    return cursor;
}

static uint8_t *put_u16(uint8_t *cursor, size_t value)
{
    cursor[0] = (uint8_t)(value >> 8);
    cursor[1] = (uint8_t)value;
    return cursor + 2;
}

static uint8_t *put_string(uint8_t *cursor, struct mqtt_span string)
{
    memcpy(put_u16(cursor, string.size), string.data, string.size);
    return cursor + 2 + string.size;
}

static void append_string(struct bytes *body, const char *text)
{
    put_string(bytes_extend(body, 2 + strlen(text)), mqtt_text(text));
}

static void append_no_properties(struct bytes *body, enum mqtt_version version)
{
    if (version == MQTT_5)
        *bytes_extend(body, 1) = 0;
}

/* For packets off the hot path, whose body is simpler to build first and measure afterwards. */
static void finish_packet(struct bytes *out, enum mqtt_type type, unsigned flags,
                          struct bytes *body)
{
    memcpy(begin_packet(out, type, flags, bytes_size(body)), bytes_front(body), bytes_size(body));
    bytes_free(body);
}

void mqtt_put_connect(struct bytes *out, const struct mqtt_connect *connect)
{
    static const uint8_t expire_in_an_hour[] = {5, SESSION_EXPIRY, 0, 0, 3600 >> 8, 3600 & 0xff};
    struct bytes body = {0};
    append_string(&body, "MQTT");
    *bytes_extend(&body, 1) = (uint8_t)connect->version;
    *bytes_extend(&body, 1) =
        (uint8_t)((connect->stored ? 0 : CLEAN_START) | (connect->will_topic ? HAS_WILL : 0));
    put_u16(bytes_extend(&body, 2), connect->keep_alive);
    if (connect->version == MQTT_5 && connect->stored)
        bytes_append(&body, expire_in_an_hour, sizeof expire_in_an_hour);
    else
        append_no_properties(&body, connect->version);
    append_string(&body, connect->client_id);
    if (connect->will_topic != NULL) {
        append_no_properties(&body, connect->version);
        append_string(&body, connect->will_topic);
        append_string(&body, "gone");
    }
    finish_packet(out, MQTT_CONNECT, 0, &body);
}

void mqtt_put_subscribe(struct bytes *out, enum mqtt_version version, const char *const *filters,
                        size_t count, unsigned qos)
{
    struct bytes body = {0};
    put_u16(bytes_extend(&body, 2), 1);
    append_no_properties(&body, version);
    for (size_t i = 0; i < count; i++) {
        append_string(&body, filters[i]);
        *bytes_extend(&body, 1) = (uint8_t)qos;
    }
    finish_packet(out, MQTT_SUBSCRIBE, RESERVED_FLAGS, &body);
}

void mqtt_put_ack(struct bytes *out, enum mqtt_type type, uint16_t id)
{
    put_u16(begin_packet(out, type, type == MQTT_PUBREL ? RESERVED_FLAGS : 0, 2), id);
}

uint8_t *mqtt_put_publish(struct bytes *out, enum mqtt_version version,
                          const struct mqtt_publish *publish)
{
    size_t size = 2 + publish->topic.size + (publish->qos > 0 ? 2 : 0) +
                  (version == MQTT_5 ? 1 : 0) + publish->payload.size;
    uint8_t *cursor = begin_packet(out, MQTT_PUBLISH, publish->qos << 1 | publish->retain, size);
    cursor = put_string(cursor, publish->topic);
    if (publish->qos > 0)
        cursor = put_u16(cursor, publish->id);
    if (version == MQTT_5)
        *cursor++ = 0;
    return cursor;
}

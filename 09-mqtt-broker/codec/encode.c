#include "codec/encode.h"

#include "codec/wire.h"

enum old_connack_code {
    OLD_ACCEPTED,
    OLD_UNACCEPTABLE_VERSION,
    OLD_IDENTIFIER_REJECTED,
    OLD_SERVER_UNAVAILABLE,
    OLD_BAD_CREDENTIALS,
    OLD_NOT_AUTHORIZED,
};

/* Version 3 has only five ways to refuse. For any other reason this gives OLD_ACCEPTED, and
 * encode_can_refuse tells the caller to close the connection without a CONNACK. */
static enum old_connack_code old_connack_code(enum reason reason)
{
    switch (reason) {
    case REASON_UNSUPPORTED_VERSION:
        return OLD_UNACCEPTABLE_VERSION;
    case REASON_BAD_CLIENT_ID:
        return OLD_IDENTIFIER_REJECTED;
    case REASON_SERVER_BUSY:
    case REASON_QUOTA_EXCEEDED:
        return OLD_SERVER_UNAVAILABLE;
    case REASON_BAD_CREDENTIALS:
        return OLD_BAD_CREDENTIALS;
    case REASON_NOT_AUTHORIZED:
        return OLD_NOT_AUTHORIZED;
    default:
        return OLD_ACCEPTED;
    }
}

bool encode_can_refuse(enum reason reason, enum mqtt_version version)
{
    if (version == MQTT_UNKNOWN || reason == REASON_SHUTTING_DOWN)
        return false;
    return version == MQTT_5 || old_connack_code(reason) != OLD_ACCEPTED;
}

static size_t with_length(size_t size)
{
    return varint_size(size) + size;
}

static size_t control_body_size(const struct control_packet *packet, enum mqtt_version version)
{
    const size_t properties = version == MQTT_5 ? with_length(packet->properties.length) : 0;
    switch (packet->type) {
    case PACKET_PINGRESP:
        return 0;
    case PACKET_DISCONNECT:
        return 1 + properties;
    case PACKET_CONNACK:
        return 2 + properties;
    case PACKET_SUBACK:
        return 2 + properties + packet->codes.length;
    case PACKET_UNSUBACK:
        return 2 + properties + (version == MQTT_5 ? packet->codes.length : 0);
    default:
        return version == MQTT_5 && packet->reason != REASON_SUCCESS ? 3 : 2;
    }
}

size_t encode_control_size(const struct control_packet *packet, enum mqtt_version version)
{
    return 1 + with_length(control_body_size(packet, version));
}

static void write_properties(uint8_t **out, struct span properties, enum mqtt_version version)
{
    if (version != MQTT_5)
        return;
    write_varint(out, properties.length);
    span_copy(out, properties);
}

static void write_codes(uint8_t **out, const struct control_packet *packet,
                        enum mqtt_version version)
{
    if (version == MQTT_5) {
        span_copy(out, packet->codes);
    } else if (packet->type == PACKET_SUBACK) {
        for (size_t i = 0; i < packet->codes.length; i++) {
            const uint8_t code = packet->codes.data[i];
            write_u8(out, code < REASON_UNSPECIFIED ? code : REASON_UNSPECIFIED);
        }
    }
}

void encode_control(const struct control_packet *packet, enum mqtt_version version, uint8_t *out)
{
    const uint32_t flags = packet->type == PACKET_PUBREL ? 1 << PUBLISH_QOS_SHIFT : 0;
    write_u8(&out, packet->type << PACKET_TYPE_SHIFT | flags);
    write_varint(&out, control_body_size(packet, version));
    switch (packet->type) {
    case PACKET_PINGRESP:
        break;
    case PACKET_DISCONNECT:
        write_u8(&out, packet->reason);
        write_properties(&out, packet->properties, version);
        break;
    case PACKET_CONNACK:
        write_u8(&out, packet->session_present && version != MQTT_3_1);
        write_u8(&out, version == MQTT_5 ? packet->reason : old_connack_code(packet->reason));
        write_properties(&out, packet->properties, version);
        break;
    case PACKET_SUBACK:
    case PACKET_UNSUBACK:
        write_u16(&out, packet->id);
        write_properties(&out, packet->properties, version);
        write_codes(&out, packet, version);
        break;
    default:
        write_u16(&out, packet->id);
        if (version == MQTT_5 && packet->reason != REASON_SUCCESS)
            write_u8(&out, packet->reason);
    }
}

/* Only QoS 1 and 2 have a packet id. The QoS is what remains of the flags without these two. */
static bool has_id(const struct publish_packet *packet)
{
    return (packet->flags & ~(PUBLISH_RETAIN | PUBLISH_DUP)) != 0;
}

static size_t publish_properties_size(const struct publish_packet *packet)
{
    size_t size = packet->properties.length;
    if (packet->expires)
        size += 1 + sizeof packet->expiry_seconds;
    if (packet->alias != 0)
        size += 1 + sizeof packet->alias;
    for (uint32_t i = 0; packet->identifiers != NULL && i < packet->identifiers->count; i++)
        size += 1 + varint_size(packet->identifiers->values[i]);
    return size;
}

static void write_publish_properties(uint8_t **out, const struct publish_packet *packet)
{
    write_varint(out, publish_properties_size(packet));
    span_copy(out, packet->properties);
    if (packet->expires) {
        write_u8(out, PROPERTY_MESSAGE_EXPIRY);
        write_u32(out, packet->expiry_seconds);
    }
    if (packet->alias != 0) {
        write_u8(out, PROPERTY_TOPIC_ALIAS);
        write_u16(out, packet->alias);
    }
    for (uint32_t i = 0; packet->identifiers != NULL && i < packet->identifiers->count; i++) {
        write_u8(out, PROPERTY_SUBSCRIPTION_ID);
        write_varint(out, packet->identifiers->values[i]);
    }
}

static size_t publish_body_size(const struct publish_packet *packet, enum mqtt_version version)
{
    return 2 + packet->topic.length + (has_id(packet) ? sizeof packet->id : 0) +
           (version == MQTT_5 ? with_length(publish_properties_size(packet)) : 0) +
           packet->payload.length;
}

size_t encode_publish_size(const struct publish_packet *packet, enum mqtt_version version)
{
    return 1 + with_length(publish_body_size(packet, version));
}

size_t encode_publish_head(const struct publish_packet *packet, enum mqtt_version version,
                           uint8_t *out)
{
    const uint8_t *start = out;
    write_u8(&out, PACKET_PUBLISH << PACKET_TYPE_SHIFT | packet->flags);
    write_varint(&out, publish_body_size(packet, version));
    write_string(&out, packet->topic);
    const size_t id_offset = (size_t)(out - start);
    if (has_id(packet))
        write_u16(&out, packet->id);
    if (version == MQTT_5)
        write_publish_properties(&out, packet);
    return id_offset;
}

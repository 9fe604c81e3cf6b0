#include "bridge/client_codec.h"

#include "codec/properties.h"

enum {
    OLD_CONNACK_SIZE = 4,
    CONNACK_SESSION_PRESENT = 0x01,
    NUMBER_PROPERTIES_SIZE = 16, /* enough for the few properties that we send */
    QOS_MASK = 3,
};

static void append_u8(struct text *text, uint32_t value)
{
    text_append(text, (struct span){&(uint8_t){(uint8_t)value}, 1});
}

static void append_u16(struct text *text, size_t value)
{
    append_u8(text, (uint32_t)value >> 8);
    append_u8(text, (uint32_t)value);
}

static void append_string(struct text *text, const char *string)
{
    append_u16(text, strlen(string));
    text_append(text, span_of(string));
}

/* The list is always shorter than 128 bytes, so its length takes one byte. */
static void append_properties(struct text *text, const uint8_t *start, const uint8_t *end)
{
    append_u8(text, (uint32_t)(end - start));
    text_append(text, (struct span){start, (size_t)(end - start)});
}

/* Frees `body`. */
static struct text with_header(enum packet_type type, uint8_t flags, struct text body)
{
    uint8_t header[1 + VARINT_MAX_SIZE];
    uint8_t *end = header;
    struct text packet = {0};
    write_u8(&end, type << PACKET_TYPE_SHIFT | flags);
    write_varint(&end, body.length);
    text_append(&packet, (struct span){header, (size_t)(end - header)});
    text_append(&packet, text_span(&body));
    text_free(&body);
    return packet;
}

/* The largest Receive Maximum is MQTT's default, but mosquitto sends only 20 messages at a time
 * unless the property is there. */
static void append_connect_properties(struct text *body, const struct client_login *login)
{
    uint8_t properties[NUMBER_PROPERTIES_SIZE];
    uint8_t *end = properties;
    write_u8(&end, PROPERTY_SESSION_EXPIRY);
    write_u32(&end, login->clean_session ? 0 : UINT32_MAX);
    write_u8(&end, PROPERTY_RECEIVE_MAXIMUM);
    write_u16(&end, UINT16_MAX);
    append_properties(body, properties, end);
}

struct text client_encode_connect(const struct client_login *login, enum mqtt_version version,
                                  uint16_t keep_alive)
{
    struct text body = {0};
    append_string(&body, "MQTT");
    append_u8(&body, version);
    append_u8(&body, (login->clean_session ? CONNECT_CLEAN_START : 0U) |
                         (login->user ? CONNECT_USER : 0U) |
                         (login->password ? CONNECT_PASSWORD : 0U));
    append_u16(&body, keep_alive);
    if (version == MQTT_5)
        append_connect_properties(&body, login);
    append_string(&body, login->client_id);
    if (login->user != NULL)
        append_string(&body, login->user);
    if (login->password != NULL)
        append_string(&body, login->password);
    return with_header(PACKET_CONNECT, 0, body);
}

static void append_identifier(struct text *body, uint32_t identifier)
{
    uint8_t properties[NUMBER_PROPERTIES_SIZE] = {0};
    uint8_t *end = properties;
    if (identifier != 0) {
        write_u8(&end, PROPERTY_SUBSCRIPTION_ID);
        write_varint(&end, identifier);
    }
    append_properties(body, properties, end);
}

struct text client_encode_subscription(enum packet_type type, uint16_t id,
                                       const struct client_subscription *subscription,
                                       enum mqtt_version version)
{
    struct text body = {0};
    append_u16(&body, id);
    if (version == MQTT_5)
        append_identifier(&body, type == PACKET_SUBSCRIBE ? subscription->identifier : 0);
    for (size_t i = 0; i < subscription->filters.count; i++) {
        const char *filter = subscription->filters.items[i];
        append_u16(&body, strlen(subscription->head) + strlen(filter));
        text_printf(&body, "%s%s", subscription->head, filter);
        if (type == PACKET_SUBSCRIBE)
            append_u8(&body, subscription->options & (version == MQTT_5 ? 0xffU : SUBSCRIBE_QOS));
    }
    return with_header(type, 1 << PUBLISH_QOS_SHIFT, body);
}

struct text client_encode_ping(void)
{
    return with_header(PACKET_PINGREQ, 0, (struct text){0});
}

struct text client_encode_user_property(const char *name, const char *value)
{
    struct text property = {0};
    append_u8(&property, PROPERTY_USER);
    append_string(&property, name);
    append_string(&property, value);
    return property;
}

const char *client_reason_text(uint8_t reason)
{
    switch (reason) {
    case REASON_MALFORMED:
    case REASON_PROTOCOL_ERROR:
        return "it says that we broke the protocol";
    case REASON_BAD_CLIENT_ID:
        return "it refused --bridge-client-id";
    case REASON_BAD_CREDENTIALS:
        return "it refused --bridge-user or --bridge-password";
    case REASON_NOT_AUTHORIZED:
        return "it does not authorise --bridge-user";
    case REASON_SERVER_UNAVAILABLE:
    case REASON_SERVER_BUSY:
        return "it is unavailable";
    case REASON_SHUTTING_DOWN:
    case REASON_USE_ANOTHER_SERVER:
        return "it is shutting down";
    case REASON_TAKEN_OVER:
        return "another client has connected with the same --bridge-client-id";
    case REASON_BAD_FILTER:
    case REASON_BAD_TOPIC:
        return "it does not accept the topic";
    case REASON_PACKET_TOO_LARGE:
        return "the packet is too large for it";
    case REASON_QUOTA_EXCEEDED:
        return "it has reached one of its limits";
    case REASON_BAD_PAYLOAD_FORMAT:
        return "it does not accept the payload's format";
    default:
        return "it refused, and did not say why";
    }
}

static struct reader body_of(struct span packet)
{
    struct reader reader = {.rest = packet};
    read_u8(&reader);
    read_varint(&reader);
    return reader;
}

/* The version 5 code that means the same as a code of version 3.1.1. */
static uint8_t reason_of_old_code(uint8_t code)
{
    static const uint8_t reasons[] = {REASON_SUCCESS,         REASON_UNSUPPORTED_VERSION,
                                      REASON_BAD_CLIENT_ID,   REASON_SERVER_UNAVAILABLE,
                                      REASON_BAD_CREDENTIALS, REASON_NOT_AUTHORIZED};
    return code < sizeof reasons ? reasons[code] : code;
}

struct connack client_decode_connack(struct span packet, enum mqtt_version version,
                                     uint16_t keep_alive)
{
    /* A server that does not know version 5 answers in its own version, with no properties. */
    const bool is_old = packet.length == OLD_CONNACK_SIZE;
    struct reader reader = body_of(packet);
    struct properties list;
    const uint8_t flags = read_u8(&reader);
    const uint8_t reason = reason_of_old_code(read_u8(&reader));
    properties_read(&reader, is_old ? MQTT_3_1_1 : version, IN_CONNACK, &list);
    struct connack connack = {
        .is_wrong_version = reason == REASON_UNSUPPORTED_VERSION ||
                            (is_old && version == MQTT_5 && reason == REASON_SUCCESS),
        .session_present = flags & CONNACK_SESSION_PRESENT,
        .keeps_retained = properties_number(&list, PROPERTY_RETAIN_AVAILABLE, 1),
        .has_identifiers =
            version == MQTT_5 && properties_number(&list, PROPERTY_SUBSCRIPTION_IDS_AVAILABLE, 1),
        .keep_alive = (uint16_t)properties_number(&list, PROPERTY_SERVER_KEEP_ALIVE, keep_alive),
        .receive_maximum = (uint16_t)properties_number(&list, PROPERTY_RECEIVE_MAXIMUM, UINT16_MAX),
        .maximum_packet_size =
            properties_number(&list, PROPERTY_MAXIMUM_PACKET_SIZE, PACKET_MAX_SIZE),
    };
    if (reader.fault.rule != NULL || reader.rest.length > 0)
        connack.refusal = "its CONNACK is malformed";
    else if (connack.is_wrong_version)
        connack.refusal =
            version == MQTT_5 ? "it does not speak MQTT 5" : "it speaks neither MQTT 5 nor 3.1.1";
    else if (reason != REASON_SUCCESS)
        connack.refusal = client_reason_text(reason);
    else if (properties_number(&list, PROPERTY_MAXIMUM_QOS, 1) == 0)
        connack.refusal = "it takes only QoS 0, and the bridge needs QoS 1";
    return connack;
}

bool client_decode_publish(struct span packet, enum mqtt_version version,
                           struct server_publish *decoded)
{
    struct reader reader = body_of(packet);
    struct publish *publish = &decoded->publish;
    const uint8_t flags = packet.data[0];
    publish->qos = flags >> PUBLISH_QOS_SHIFT & QOS_MASK;
    publish->retain = flags & PUBLISH_RETAIN;
    publish->dup = flags & PUBLISH_DUP;
    publish->topic = read_binary(&reader);
    decoded->id = publish->qos > 0 ? read_u16(&reader) : 0;
    if (reader.fault.rule != NULL)
        return false;
    properties_read(&reader, version, IN_DELIVERY, &publish->properties);
    reader_fail(&reader, REASON_MALFORMED, topic_check_name(publish->topic));
    publish->payload = reader.rest;
    decoded->defect = reader.fault.rule;
    return true;
}

uint8_t client_decode_reason(struct span packet, enum mqtt_version version, uint16_t *id)
{
    const enum packet_type type = packet.data[0] >> PACKET_TYPE_SHIFT;
    struct reader reader = body_of(packet);
    *id = type == PACKET_DISCONNECT ? 0 : read_u16(&reader);
    if (type == PACKET_SUBACK && version == MQTT_5)
        read_bytes(&reader, read_varint(&reader)); /* its properties come before its codes */
    uint8_t highest = read_u8(&reader);            /* a code that is left out reads as success */
    while (type == PACKET_SUBACK && reader.rest.length > 0) {
        const uint8_t code = read_u8(&reader);
        highest = code > highest ? code : highest;
    }
    return highest;
}

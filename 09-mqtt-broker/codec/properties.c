#include "codec/properties.h"

enum property_form {
    FORM_FLAG,
    FORM_NONZERO_U16,
    FORM_U16,
    FORM_NONZERO_U32,
    FORM_U32,
    FORM_NONZERO_VARINT,
    FORM_BINARY,
    FORM_STRING,
    FORM_TOPIC,
    FORM_STRING_PAIR,
};

enum {
    IN_MESSAGE = IN_PUBLISH | IN_WILL | IN_DELIVERY,
    IN_HANDSHAKE = IN_CONNECT | IN_CONNACK,
    ANYWHERE = 0xffff,
};

/* The form of each property, and the packets that may have it. */
static const struct {
    enum property_form form;
    uint16_t places;
} rules[PROPERTY_ID_END] = {
    [PROPERTY_PAYLOAD_FORMAT] = {FORM_FLAG, IN_MESSAGE},
    [PROPERTY_MESSAGE_EXPIRY] = {FORM_U32, IN_MESSAGE},
    [PROPERTY_CONTENT_TYPE] = {FORM_STRING, IN_MESSAGE},
    [PROPERTY_RESPONSE_TOPIC] = {FORM_TOPIC, IN_MESSAGE},
    [PROPERTY_CORRELATION_DATA] = {FORM_BINARY, IN_MESSAGE},
    [PROPERTY_SUBSCRIPTION_ID] = {FORM_NONZERO_VARINT, IN_SUBSCRIBE | IN_DELIVERY},
    [PROPERTY_SESSION_EXPIRY] = {FORM_U32, IN_HANDSHAKE | IN_DISCONNECT},
    [PROPERTY_ASSIGNED_CLIENT_ID] = {FORM_STRING, IN_CONNACK},
    [PROPERTY_SERVER_KEEP_ALIVE] = {FORM_U16, IN_CONNACK},
    [PROPERTY_AUTH_METHOD] = {FORM_STRING, IN_HANDSHAKE},
    [PROPERTY_AUTH_DATA] = {FORM_BINARY, IN_HANDSHAKE},
    [PROPERTY_REQUEST_PROBLEM] = {FORM_FLAG, IN_CONNECT},
    [PROPERTY_WILL_DELAY] = {FORM_U32, IN_WILL},
    [PROPERTY_REQUEST_RESPONSE] = {FORM_FLAG, IN_CONNECT},
    [PROPERTY_RESPONSE_INFORMATION] = {FORM_STRING, IN_CONNACK},
    [PROPERTY_SERVER_REFERENCE] = {FORM_STRING, IN_CONNACK | IN_DISCONNECT},
    [PROPERTY_REASON_STRING] = {FORM_STRING, IN_CONNACK | IN_ACKNOWLEDGEMENT | IN_DISCONNECT},
    [PROPERTY_RECEIVE_MAXIMUM] = {FORM_NONZERO_U16, IN_HANDSHAKE},
    [PROPERTY_TOPIC_ALIAS_MAXIMUM] = {FORM_U16, IN_HANDSHAKE},
    [PROPERTY_TOPIC_ALIAS] = {FORM_U16, IN_PUBLISH},
    [PROPERTY_MAXIMUM_QOS] = {FORM_FLAG, IN_CONNACK},
    [PROPERTY_RETAIN_AVAILABLE] = {FORM_FLAG, IN_CONNACK},
    [PROPERTY_USER] = {FORM_STRING_PAIR, ANYWHERE},
    [PROPERTY_MAXIMUM_PACKET_SIZE] = {FORM_NONZERO_U32, IN_HANDSHAKE},
    [PROPERTY_WILDCARDS_AVAILABLE] = {FORM_FLAG, IN_CONNACK},
    [PROPERTY_SUBSCRIPTION_IDS_AVAILABLE] = {FORM_FLAG, IN_CONNACK},
    [PROPERTY_SHARED_AVAILABLE] = {FORM_FLAG, IN_CONNACK},
};

/* These properties are meant for the broker, and are not forwarded with the message. A subscriber
 * does get an expiry, but the encoder writes a new one, reduced by the time the message waited. */
static const uint64_t stay_behind =
    UINT64_C(1) << PROPERTY_MESSAGE_EXPIRY | UINT64_C(1) << PROPERTY_WILL_DELAY |
    UINT64_C(1) << PROPERTY_SUBSCRIPTION_ID | UINT64_C(1) << PROPERTY_TOPIC_ALIAS;

static uint32_t require(struct reader *reader, uint32_t value, uint32_t lowest, uint32_t highest)
{
    if (value < lowest || value > highest)
        reader_fail(reader, REASON_PROTOCOL_ERROR, "a property's value is out of its range");
    return value;
}

/* Reads one property's value. Returns it if it is a number, and otherwise returns 0. */
static uint32_t read_value(struct reader *reader, enum property_form form)
{
    switch (form) {
    case FORM_FLAG:
        return require(reader, read_u8(reader), 0, 1);
    case FORM_NONZERO_U16:
        return require(reader, read_u16(reader), 1, UINT16_MAX);
    case FORM_U16:
        return read_u16(reader);
    case FORM_NONZERO_U32:
        return require(reader, read_u32(reader), 1, UINT32_MAX);
    case FORM_U32:
        return read_u32(reader);
    case FORM_NONZERO_VARINT:
        return require(reader, read_varint(reader), 1, PACKET_MAX_REMAINING);
    case FORM_BINARY:
        read_binary(reader);
        break;
    case FORM_STRING:
        read_string(reader);
        break;
    case FORM_TOPIC:
        reader_fail(reader, REASON_PROTOCOL_ERROR, topic_check_name(read_string(reader)));
        break;
    case FORM_STRING_PAIR:
        read_string(reader);
        read_string(reader);
        break;
    }
    return 0;
}

static void note_value(struct properties *properties, enum property_id id, uint32_t value)
{
    properties->present |= UINT64_C(1) << id;
    if (id == PROPERTY_MESSAGE_EXPIRY)
        properties->message_expiry = value;
    else if (id == PROPERTY_SESSION_EXPIRY)
        properties->session_expiry = value;
    else if (id == PROPERTY_WILL_DELAY)
        properties->will_delay = value;
    else if (id == PROPERTY_SUBSCRIPTION_ID)
        properties->subscription_id = value;
    else if (id == PROPERTY_MAXIMUM_PACKET_SIZE)
        properties->maximum_packet_size = value;
    else if (id == PROPERTY_RECEIVE_MAXIMUM)
        properties->receive_maximum = (uint16_t)value;
    else if (id == PROPERTY_TOPIC_ALIAS_MAXIMUM)
        properties->topic_alias_maximum = (uint16_t)value;
    else if (id == PROPERTY_TOPIC_ALIAS)
        properties->topic_alias = (uint16_t)value;
}

static bool may_repeat(enum property_id id, enum property_place place)
{
    return id == PROPERTY_USER || (id == PROPERTY_SUBSCRIPTION_ID && place == IN_DELIVERY);
}

static void read_one(struct reader *list, enum property_place place, struct properties *properties)
{
    const enum property_id id = read_u8(list);
    if (id == PROPERTY_SUBSCRIPTION_ID && place == IN_PUBLISH)
        reader_fail(list, REASON_PROTOCOL_ERROR,
                    "a client's PUBLISH must have no subscription identifier [MQTT-3.3.4-6]");
    else if (id >= PROPERTY_ID_END || (rules[id].places & place) == 0)
        reader_fail(list, REASON_MALFORMED, "a property is not one that this packet may have");
    else if (properties_have(properties, id) && !may_repeat(id, place))
        reader_fail(list, REASON_PROTOCOL_ERROR, "a property must not be given twice");
    else
        note_value(properties, id, read_value(list, rules[id].form));
}

void properties_read(struct reader *reader, enum mqtt_version version, enum property_place place,
                     struct properties *properties)
{
    *properties = (struct properties){0};
    if (version != MQTT_5)
        return;
    properties->raw = read_bytes(reader, read_varint(reader));
    struct reader list = {.rest = properties->raw};
    while (list.rest.length > 0)
        read_one(&list, place, properties);
    reader_fail(reader, list.fault.reason, list.fault.rule);
}

uint32_t properties_number(const struct properties *properties, enum property_id id,
                           uint32_t absent)
{
    if (!properties_have(properties, id))
        return absent;
    uint32_t highest = 0;
    for (struct reader list = {.rest = properties->raw}; list.rest.length > 0;) {
        const enum property_id next = read_u8(&list);
        const uint32_t value = next < PROPERTY_ID_END ? read_value(&list, rules[next].form) : 0;
        if (next == id && value > highest)
            highest = value;
    }
    return highest;
}

bool properties_all_travel(const struct properties *properties)
{
    return (properties->present & stay_behind) == 0;
}

struct span properties_copy_travelling(const struct properties *properties, uint8_t *out)
{
    uint8_t *end = out;
    for (struct reader list = {.rest = properties->raw}; list.rest.length > 0;) {
        const uint8_t *start = list.rest.data;
        const enum property_id id = read_u8(&list);
        read_value(&list, rules[id].form);
        if ((stay_behind >> id & 1) == 0)
            span_copy(&end, (struct span){start, (size_t)(list.rest.data - start)});
    }
    return (struct span){out, (size_t)(end - out)};
}

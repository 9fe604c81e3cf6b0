/* Each read_ function takes one part of a packet off a reader (see wire.h) and checks its rules. */
#include "codec/decode.h"

#include "base/tls.h"
#include "codec/properties.h"

enum {
    QOS_MASK = 0x03,
    LEVEL_BRIDGE_BIT = 0x80,
    SUBSCRIBE_RESERVED = 0xc0,
    SUBSCRIBE_RETAIN_HANDLING = SUBSCRIBE_RETAINED_IF_NEW | SUBSCRIBE_RETAINED_NEVER,
};

/* MQTT has two kinds of fault. A packet that fails `require` is malformed: it cannot be parsed. One
 * that meets `forbid` is a protocol error: it can be parsed, but says what is not allowed. */
static void require(struct reader *reader, bool condition, const char *rule)
{
    if (!condition)
        reader_fail(reader, REASON_MALFORMED, rule);
}

static void forbid(struct reader *reader, bool condition, const char *rule)
{
    if (condition)
        reader_fail(reader, REASON_PROTOCOL_ERROR, rule);
}

static uint16_t read_packet_id(struct reader *reader)
{
    const uint16_t id = read_u16(reader);
    forbid(reader, id == 0, "a packet identifier must not be 0 [MQTT-2.2.1-3]");
    return id;
}

/* A mosquitto bridge sets the top bit of the level in versions 3.1 and 3.1.1. It never does in
 * version 5, where subscription options can say all that a bridge needs. */
static enum mqtt_version read_version(struct reader *reader, bool *is_bridge)
{
    const struct span name = read_binary(reader);
    const uint8_t byte = read_u8(reader);
    const uint8_t level = byte & (uint8_t)~LEVEL_BRIDGE_BIT;
    *is_bridge = byte & LEVEL_BRIDGE_BIT;
    const bool old_name = span_equals(name, span_of("MQIsdp"));
    require(reader, old_name || span_equals(name, span_of("MQTT")),
            "the protocol name must be MQTT [MQTT-3.1.2-1]");
    if (reader->fault.rule != NULL)
        return MQTT_UNKNOWN;
    if (old_name ? level == MQTT_3_1 : level == MQTT_3_1_1 || byte == MQTT_5)
        return level;
    reader_fail(reader, REASON_UNSUPPORTED_VERSION,
                "the protocol version must be 3.1, 3.1.1 or 5.0 [MQTT-3.1.2-2]");
    return MQTT_3_1_1; /* so the refusal is in the form that most clients can read */
}

static void read_connect_flags(struct reader *reader, struct connect *connect)
{
    const uint8_t flags = read_u8(reader);
    connect->clean_start = flags & CONNECT_CLEAN_START;
    connect->has_will = flags & CONNECT_WILL;
    connect->will.qos = flags >> CONNECT_WILL_QOS_SHIFT & QOS_MASK;
    connect->will.retain = flags & CONNECT_WILL_RETAIN;
    connect->has_user = flags & CONNECT_USER;
    connect->has_password = flags & CONNECT_PASSWORD;

    if (connect->version != MQTT_3_1)
        require(reader, !(flags & CONNECT_RESERVED), "the reserved flag must be 0 [MQTT-3.1.2-3]");
    require(reader, connect->will.qos <= 2, "a will's QoS must not be 3 [MQTT-3.1.2-12]");
    if (connect->version != MQTT_3_1 && !connect->has_will)
        require(reader, connect->will.qos == 0 && !connect->will.retain,
                "will flags need a will [MQTT-3.1.2-11, MQTT-3.1.2-13]");
    if (connect->version != MQTT_5 && connect->has_password)
        require(reader, connect->has_user, "a password needs a user name [3.1.1: MQTT-3.1.2-22]");
}

static void read_credentials(struct reader *reader, struct connect *connect)
{
    /* Version 3.1 lets the packet end before credentials that its flags announced. */
    const bool lenient = connect->version == MQTT_3_1;
    connect->has_user &= !lenient || reader->rest.length > 0;
    if (connect->has_user)
        connect->user = read_string(reader);
    connect->has_password &= !lenient || reader->rest.length > 0;
    if (connect->has_password)
        connect->password = read_binary(reader);

    /* A device whose settings page was left blank often sends an empty user name. It means none. */
    connect->has_user &= connect->user.length > 0;
}

static void read_connect(struct reader *reader, struct connect *connect)
{
    *connect = (struct connect){0};
    connect->version = read_version(reader, &connect->is_bridge);
    read_connect_flags(reader, connect);
    connect->keep_alive = read_u16(reader);
    properties_read(reader, connect->version, IN_CONNECT, &connect->properties);
    forbid(reader,
           properties_have(&connect->properties, PROPERTY_AUTH_DATA) &&
               !properties_have(&connect->properties, PROPERTY_AUTH_METHOD),
           "authentication data needs an authentication method");
    connect->client_id = read_string(reader);
    if (connect->has_will) {
        properties_read(reader, connect->version, IN_WILL, &connect->will.properties);
        connect->will.topic = read_string(reader);
        reader_fail(reader, REASON_BAD_TOPIC, topic_check_name(connect->will.topic));
        connect->will.payload = read_binary(reader);
    }
    read_credentials(reader, connect);
}

static void read_publish(struct reader *reader, enum mqtt_version version, struct packet *packet)
{
    struct publish *publish = &packet->publish;
    const uint8_t flags = packet->bytes.data[0];
    publish->qos = flags >> PUBLISH_QOS_SHIFT & QOS_MASK;
    publish->retain = flags & PUBLISH_RETAIN;
    publish->dup = flags & PUBLISH_DUP;
    require(reader, publish->qos <= 2, "a PUBLISH's QoS must not be 3 [MQTT-3.3.1-4]");
    require(reader, publish->qos > 0 || !publish->dup, "DUP must be 0 at QoS 0 [MQTT-3.3.1-2]");

    publish->topic = read_binary(reader);
    if (publish->qos > 0)
        packet->id = read_packet_id(reader);
    properties_read(reader, version, IN_PUBLISH, &publish->properties);
    if (publish->topic.length > 0)
        reader_fail(reader, REASON_MALFORMED, topic_check_name(publish->topic));
    else
        forbid(reader, !properties_have(&publish->properties, PROPERTY_TOPIC_ALIAS),
               "a topic must not be empty [MQTT-4.7.3-1]");
    publish->payload = read_bytes(reader, reader->rest.length);
}

/* In version 5, an acknowledgement or a DISCONNECT ends with a reason code and then properties. The
 * sender may leave out the properties, or both. */
static void read_reason(struct reader *reader, enum mqtt_version version, enum property_place place,
                        struct packet *packet)
{
    packet->properties = (struct properties){0};
    if (version == MQTT_5 && reader->rest.length > 0)
        packet->reason = read_u8(reader);
    if (reader->rest.length > 0)
        properties_read(reader, version, place, &packet->properties);
}

/* Sections 3.4.2.1, 3.5.2.1, 3.6.2.1 and 3.7.2.1 list the codes of each acknowledgement. */
static bool is_listed_reason(enum packet_type type, uint8_t reason)
{
    const bool answers_publish = type == PACKET_PUBACK || type == PACKET_PUBREC;
    switch (reason) {
    case REASON_SUCCESS:
        return true;
    case REASON_NO_MATCHING_SUBSCRIBERS:
    case REASON_UNSPECIFIED:
    case REASON_IMPLEMENTATION_SPECIFIC:
    case REASON_NOT_AUTHORIZED:
    case REASON_BAD_TOPIC:
    case REASON_PACKET_ID_IN_USE:
    case REASON_QUOTA_EXCEEDED:
    case REASON_BAD_PAYLOAD_FORMAT:
        return answers_publish;
    case REASON_PACKET_ID_NOT_FOUND:
        return !answers_publish;
    default:
        return false;
    }
}

static void check_options(struct reader *reader, enum mqtt_version version, struct span filter)
{
    const uint8_t options = read_u8(reader);
    require(reader, !(options & (version == MQTT_5 ? SUBSCRIBE_RESERVED : ~SUBSCRIBE_QOS)),
            "a subscription's reserved bits must be 0 [MQTT-3.8.3-5]");
    forbid(reader, (options & SUBSCRIBE_QOS) > 2, "a subscription's QoS must not be 3");
    forbid(reader, (options & SUBSCRIBE_RETAIN_HANDLING) == SUBSCRIBE_RETAIN_HANDLING,
           "retain handling must not be 3");
    forbid(reader, (options & SUBSCRIBE_NO_LOCAL) && topic_is_shared(filter),
           "a shared subscription must not ask for No Local [MQTT-3.8.3-4]");
}

static void read_filters(struct reader *reader, enum mqtt_version version, struct packet *packet)
{
    const bool subscribing = packet->type == PACKET_SUBSCRIBE;
    struct properties properties;
    packet->id = read_packet_id(reader);
    properties_read(reader, version, subscribing ? IN_SUBSCRIBE : IN_UNSUBSCRIBE, &properties);
    packet->list = (struct filter_list){reader->rest, 0, properties.subscription_id};
    forbid(reader, reader->rest.length == 0, "a topic filter is needed [MQTT-3.8.3-2]");
    for (; reader->rest.length > 0; packet->list.count++) {
        const struct span filter = read_binary(reader);
        reader_fail(reader, REASON_MALFORMED, topic_check_filter(filter));
        if (subscribing)
            check_options(reader, version, filter);
    }
}

static void check_flags(struct reader *reader, enum mqtt_version version,
                        const struct packet *packet)
{
    const bool is_qos_1 = packet->type == PACKET_PUBREL || packet->type == PACKET_SUBSCRIBE ||
                          packet->type == PACKET_UNSUBSCRIBE;
    uint8_t flags = packet->bytes.data[0] & PACKET_FLAGS;
    if (version == MQTT_3_1 && (packet->type == PACKET_CONNECT || packet->type == PACKET_PUBREL))
        return; /* clients of 3.1 disagree about these two, and mosquitto takes any flags on them */
    if (version == MQTT_3_1 && is_qos_1)
        flags &= (uint8_t)~PUBLISH_DUP; /* in 3.1, a request that is sent again has DUP set */
    require(reader, flags == (is_qos_1 ? 1 << PUBLISH_QOS_SHIFT : 0),
            "a fixed header's flags must have their reserved value [MQTT-2.1.3-1]");
}

static void read_control(struct reader *reader, enum mqtt_version version, struct packet *packet)
{
    if (packet->type != PACKET_CONNECT)
        check_flags(reader, version, packet);
    switch (packet->type) {
    case PACKET_CONNECT:
        require(reader, !tls_starts(packet->bytes), tls_refusal);
        read_connect(reader, &packet->connect);
        check_flags(reader, packet->connect.version, packet); /* the rule depends on the version */
        break;
    case PACKET_PUBACK:
    case PACKET_PUBREC:
    case PACKET_PUBREL:
    case PACKET_PUBCOMP:
        packet->id = read_packet_id(reader);
        read_reason(reader, version, IN_ACKNOWLEDGEMENT, packet);
        forbid(reader, !is_listed_reason(packet->type, packet->reason),
               "an acknowledgement's reason code must be one that MQTT 5 lists for it");
        break;
    case PACKET_SUBSCRIBE:
    case PACKET_UNSUBSCRIBE:
        read_filters(reader, version, packet);
        break;
    case PACKET_PINGREQ:
        break;
    case PACKET_DISCONNECT:
        read_reason(reader, version, IN_DISCONNECT, packet);
        break;
    case PACKET_AUTH:
        forbid(reader, true, "AUTH needs an authentication method [MQTT-4.12.0-7]");
        break;
    default:
        require(reader, packet->type != 0, "packet type 0 is reserved");
        forbid(reader, true, "only a server may send this type of packet");
    }
    require(reader, reader->rest.length == 0, "a packet has bytes after its last field");
}

struct fault decode_length(struct span input, size_t *length)
{
    size_t remaining = 0;
    *length = 0;
    for (size_t i = 1; i < input.length; i++) {
        remaining |= (size_t)(input.data[i] & VARINT_DIGIT) << (VARINT_DIGIT_BITS * (i - 1));
        if ((input.data[i] & VARINT_MORE) == 0) {
            *length = 1 + i + remaining;
            break;
        }
        if (i == VARINT_MAX_SIZE)
            return (struct fault){REASON_MALFORMED, "a remaining length has at most four bytes"};
    }
    return no_fault;
}

struct fault decode_packet(struct span bytes, enum mqtt_version version, struct packet *packet)
{
    struct reader reader = {.rest = bytes};
    packet->bytes = bytes;
    packet->type = read_u8(&reader) >> PACKET_TYPE_SHIFT;
    packet->id = 0;
    packet->reason = REASON_SUCCESS;
    if (version == MQTT_5)
        read_varint(&reader);
    else
        while (read_u8(&reader) & VARINT_MORE) /* before version 5, extra bytes are allowed */
            continue;

    if (packet->type == PACKET_PUBLISH)
        read_publish(&reader, version, packet);
    else
        read_control(&reader, version, packet);
    return reader.fault;
}

struct span decode_next_filter(struct filter_list *list, uint8_t *options)
{
    struct reader reader = {.rest = list->filters};
    const struct span filter = read_binary(&reader);
    if (options != NULL)
        *options = read_u8(&reader);
    list->filters = reader.rest;
    return filter;
}

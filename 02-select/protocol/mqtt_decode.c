/* Bytes to packets. Keeps no state: the caller holds an unfinished packet and asks again. */
#include "mqtt.h"
#include "topic.h"

#include <stdio.h>
#include <string.h>

enum connect_flag {
    CONNECT_RESERVED = 0x01,
    CONNECT_CLEAN_SESSION = 0x02,
    CONNECT_WILL = 0x04,
    CONNECT_WILL_QOS = 0x18,
    CONNECT_WILL_RETAIN = 0x20,
    CONNECT_PASSWORD = 0x40,
    CONNECT_USER_NAME = 0x80
};

static const char wrong_header_flags[] =
    "the fixed header's reserved flags are wrong [MQTT-2.2.2-2]";

/* Remembers the first broken rule, so that a packet can be read as a plain list of its fields. */
struct cursor {
    struct bytes rest;
    const char *problem;
};

static void require(struct cursor *cursor, bool holds, const char *problem)
{
    if (!holds && cursor->problem == NULL)
        cursor->problem = problem;
}

/* Gives nothing once a rule is broken. */
static struct bytes take(struct cursor *cursor, size_t count)
{
    require(cursor, count <= cursor->rest.length, "a field runs past the end of the packet");
    struct bytes taken = {cursor->rest.data, cursor->problem == NULL ? count : 0};
    cursor->rest.data += taken.length;
    cursor->rest.length -= taken.length;
    return taken;
}

static uint8_t take_byte(struct cursor *cursor)
{
    struct bytes taken = take(cursor, 1);
    return taken.length == 1 ? taken.data[0] : 0;
}

static uint16_t take_number(struct cursor *cursor)
{
    uint8_t high = take_byte(cursor);
    return (uint16_t)(high << 8 | take_byte(cursor));
}

/* The length of the UTF-8 character at `text`; 0 for a NUL or an ill-formed one. */
static size_t character_length(const uint8_t *text, size_t available)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0x80)
        return text[0] != 0;
    size_t length = text[0] >= 0xF0 ? 4 : text[0] >= 0xE0 ? 3 : 2;
    if (text[0] < 0xC0 || text[0] > 0xF4 || length > available)
        return 0;
    uint32_t code = text[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3FU);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= least[length] && code <= 0x10FFFF && !surrogate ? length : 0;
}

static struct bytes take_text(struct cursor *cursor)
{
    struct bytes text = take(cursor, take_number(cursor));
    for (size_t at = 0; at < text.length && cursor->problem == NULL;) {
        size_t length = character_length(text.data + at, text.length - at);
        require(cursor, length > 0, "text must be UTF-8 without NUL [MQTT-1.5.3-1, -2]");
        at += length;
    }
    return text;
}

static struct bytes take_topic(struct cursor *cursor)
{
    struct bytes topic = take_text(cursor);
    require(cursor, topic.length > 0, "a topic must not be empty [MQTT-4.7.3-1]");
    require(cursor, !topic_has_wildcard(topic), "a topic must have no wildcard [MQTT-3.3.2-2]");
    return topic;
}

static uint16_t take_id(struct cursor *cursor)
{
    uint16_t id = take_number(cursor);
    require(cursor, id != 0, "a packet identifier must not be 0 [MQTT-2.3.1-1]");
    return id;
}

static bool is_word(struct bytes text, const char *word)
{
    return text.length == strlen(word) && memcmp(text.data, word, text.length) == 0;
}

/* The will and the credentials are checked and passed over. Stage 09 acts on them. Version 3.1,
 * the `old` one, lets the packet end before credentials that its flags announced. */
static void skip_will_and_credentials(struct cursor *cursor, uint8_t flags, bool old)
{
    require(cursor, (flags & CONNECT_WILL_QOS) != CONNECT_WILL_QOS,
            "a will's QoS must not be 3 [MQTT-3.1.2-14]");
    require(cursor, (flags & CONNECT_USER_NAME) || !(flags & CONNECT_PASSWORD),
            "a password needs a user name [MQTT-3.1.2-22]");
    if (flags & CONNECT_WILL) {
        take_topic(cursor);
        take(cursor, take_number(cursor));
    }
    if ((flags & CONNECT_USER_NAME) && (!old || cursor->rest.length > 0))
        take_text(cursor);
    if ((flags & CONNECT_PASSWORD) && (!old || cursor->rest.length > 0))
        take(cursor, take_number(cursor));
}

/* Version 3.1.1 wants these bits to be 0. Version 3.1 ignores them, and some clients set them. */
static void check_unused_bits(struct cursor *cursor, uint8_t header_flags, uint8_t flags)
{
    require(cursor, header_flags == 0, wrong_header_flags);
    require(cursor, !(flags & CONNECT_RESERVED), "the reserved flag must be 0 [MQTT-3.1.2-3]");
    require(cursor, (flags & CONNECT_WILL) || !(flags & (CONNECT_WILL_QOS | CONNECT_WILL_RETAIN)),
            "a will's QoS and retain flag need a will [MQTT-3.1.2-11]");
}

static void decode_connect(struct cursor *cursor, struct mqtt_packet *packet, uint8_t header_flags)
{
    struct bytes name = take_text(cursor);
    bool old = is_word(name, "MQIsdp");
    require(cursor, old || is_word(name, "MQTT"), "the protocol name must be MQTT [MQTT-3.1.2-1]");
    uint8_t level = take_byte(cursor);
    if (level != (old ? MQTT_LEVEL_3_1 : MQTT_LEVEL_3_1_1)) {
        take(cursor, cursor->rest.length); /* another version lays the rest out differently */
        return;
    }
    uint8_t flags = take_byte(cursor);
    if (!old)
        check_unused_bits(cursor, header_flags, flags);
    packet->level = level;
    packet->clean_session = flags & CONNECT_CLEAN_SESSION;
    packet->keep_alive = take_number(cursor);
    packet->client_id = take_text(cursor);
    skip_will_and_credentials(cursor, flags, old);
}

static void decode_publish(struct cursor *cursor, struct mqtt_packet *packet, uint8_t flags)
{
    bool duplicate = flags & 0x08;
    packet->qos = flags >> 1 & 3;
    require(cursor, packet->qos != 3, "QoS must not be 3 [MQTT-3.3.1-4]");
    require(cursor, packet->qos > 0 || !duplicate, "DUP must be 0 at QoS 0 [MQTT-3.3.1-2]");
    packet->topic = take_topic(cursor);
    if (packet->qos > 0)
        packet->id = take_id(cursor);
    packet->payload = take(cursor, cursor->rest.length);
}

static void decode_filters(struct cursor *cursor, struct mqtt_packet *packet)
{
    packet->id = take_id(cursor);
    packet->payload = cursor->rest;
    require(cursor, cursor->rest.length > 0, "a filter is required [MQTT-3.8.3-3, MQTT-3.10.3-2]");
    while (cursor->rest.length > 0 && cursor->problem == NULL) {
        const char *problem = topic_check_filter(take_text(cursor));
        require(cursor, problem == NULL, problem);
        if (packet->type == MQTT_SUBSCRIBE)
            require(cursor, take_byte(cursor) <= 2, "QoS must be 0, 1 or 2 [MQTT-3-8.3-4]");
    }
}

static const char *decode_body(struct bytes body, uint8_t flags, struct mqtt_packet *packet)
{
    struct cursor cursor = {body, NULL};
    if (packet->type == MQTT_CONNECT)
        decode_connect(&cursor, packet, flags);
    else if (packet->type == MQTT_PUBLISH)
        decode_publish(&cursor, packet, flags);
    else if (packet->type == MQTT_SUBSCRIBE || packet->type == MQTT_UNSUBSCRIBE)
        decode_filters(&cursor, packet);
    else if (packet->type == MQTT_PUBREL)
        packet->id = take_id(&cursor);
    require(&cursor, cursor.rest.length == 0, "bytes follow the packet's last field");
    return cursor.problem;
}

/* What a client may send. We deliver at QoS 0 only, so it has nothing to acknowledge. */
static const struct {
    const char *name;
    uint8_t flags;
} from_client[16] = {
    [MQTT_CONNECT] = {"CONNECT", 0},         [MQTT_PUBLISH] = {"PUBLISH", 0},
    [MQTT_PUBREL] = {"PUBREL", 2},           [MQTT_SUBSCRIBE] = {"SUBSCRIBE", 2},
    [MQTT_UNSUBSCRIBE] = {"UNSUBSCRIBE", 2}, [MQTT_PINGREQ] = {"PINGREQ", 0},
    [MQTT_DISCONNECT] = {"DISCONNECT", 0},
};

const char *mqtt_decode(struct bytes input, struct mqtt_packet *packet, size_t *used)
{
    *used = 0;
    if (input.length == 0)
        return NULL;
    *packet = (struct mqtt_packet){.type = input.data[0] >> 4};
    uint8_t flags = input.data[0] & 0x0F;
    if (from_client[packet->type].name == NULL)
        return "a client must not send this packet type here [MQTT-4.8.0-1]";
    bool checked_with_body = packet->type == MQTT_CONNECT || packet->type == MQTT_PUBLISH;
    if (!checked_with_body && flags != from_client[packet->type].flags)
        return wrong_header_flags;

    /* The body's length: seven bits a byte, lowest first. The top bit says that more follow. */
    size_t header = 1;
    size_t body = 0;
    do {
        if (header > 4)
            return "the remaining length must fit in four bytes (section 2.2.3)";
        if (header == input.length)
            return NULL;
        body |= (size_t)(input.data[header] & 0x7F) << 7 * (header - 1);
    } while (input.data[header++] & 0x80);

    if (body > MQTT_MAX_PACKET)
        return "the packet is too large: the limit is 1 MiB";
    if (input.length < header + body)
        return NULL;
    *used = header + body;
    return decode_body((struct bytes){input.data + header, body}, flags, packet);
}

struct bytes mqtt_next_filter(enum mqtt_type type, struct bytes *rest)
{
    struct cursor cursor = {*rest, NULL};
    struct bytes filter = take(&cursor, take_number(&cursor));
    if (type == MQTT_SUBSCRIBE)
        take_byte(&cursor); /* the QoS asked for; we always grant 0 */
    *rest = cursor.rest;
    return filter;
}

const char *mqtt_describe(const struct mqtt_packet *packet, char *text, size_t size)
{
    const char *name = from_client[packet->type].name;
    struct bytes subject = packet->type == MQTT_CONNECT ? packet->client_id : packet->topic;
    if (packet->type == MQTT_SUBSCRIBE || packet->type == MQTT_UNSUBSCRIBE)
        subject = mqtt_next_filter(packet->type,
                                   &(struct bytes){packet->payload.data, packet->payload.length});
    if (packet->type == MQTT_PUBLISH)
        snprintf(text, size, "%s \"%.*s\", QoS %d, %zu bytes", name, (int)subject.length,
                 subject.data, packet->qos, packet->payload.length);
    else if (subject.length > 0)
        snprintf(text, size, "%s \"%.*s\"", name, (int)subject.length, subject.data);
    else
        snprintf(text, size, "%s", name);
    return text;
}

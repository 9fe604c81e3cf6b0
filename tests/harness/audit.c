/* Rule numbers are those of MQTT 5.0. */
#include "harness/audit.h"

#include "harness/fail.h"
#include "harness/notation.h"
#include "harness/scratch.h"

#include <stdio.h>
#include <string.h>

static void require(bool kept, const struct received *packet, const char *rule)
{
    if (!kept)
        harness_fail("the server's packet %02x (id %u, code %02x) breaks a rule: %s", packet->type,
                     packet->id, packet->code, rule);
}

/* The codes that a server may send in each type of packet. */
static const char *allowed_codes(enum wire_level level, enum wire_type type)
{
    if (level != WIRE_MQTT_5 && type == WIRE_CONNACK)
        return "00 01 02 03 04 05";
    if (level != WIRE_MQTT_5)
        return level == WIRE_MQTT_31 ? "00 01 02" : "00 01 02 80";
    switch (type) {
    case WIRE_CONNACK:
        return "00 80 81 82 83 84 85 86 87 88 89 8a 8c 90 95 97 99 9a 9b 9c 9d 9f";
    case WIRE_PUBACK:
    case WIRE_PUBREC:
        return "00 10 80 83 87 90 91 97 99";
    case WIRE_SUBACK:
        return "00 01 02 80 83 87 8f 91 97 9e a1 a2";
    case WIRE_UNSUBACK:
        return "00 11 80 83 87 8f 91";
    case WIRE_DISCONNECT:
        return "00 80 81 82 83 87 89 8b 8d 8e 8f 90 93 94 95 96 97 98 99 9a 9b 9c 9d 9e 9f a0 a1 "
               "a2";
    default:
        return "00 92";
    }
}

static uint8_t take_code(const struct audit *audit, struct received *packet, struct wire *body)
{
    char text[3];
    packet->code = wire_take_byte(body);
    snprintf(text, sizeof text, "%02x", packet->code);
    require(strstr(allowed_codes(audit->level, packet->type), text), packet,
            "the code is one that this type of packet has");
    return packet->code;
}

static void take_properties(const struct audit *audit, struct received *packet, struct wire *body)
{
    if (audit->level == WIRE_MQTT_5)
        packet->properties = notation_take_properties(wire_take_properties(body), packet->type);
}

static void take_connack(struct audit *audit, struct received *packet, struct wire *body)
{
    uint8_t flags = wire_take_byte(body);
    packet->session_present = flags & 1;
    take_code(audit, packet, body);
    take_properties(audit, packet, body);
    require(flags <= (audit->level == WIRE_MQTT_31 ? 0 : 1), packet, "reserved flags are 0");
    require(packet->code == 0 || flags == 0, packet, "a refusal has no session [MQTT-3.2.2-6]");
    require(audit->wants_response_information ||
                !notation_find(packet->properties, "response-information"),
            packet, "response information only on request [MQTT-3.1.2-28]");
    require(!notation_find(packet->properties, "auth-method"), packet,
            "no method that was not agreed [MQTT-4.12.0-6]");
    audit->greeted = true;
    audit->finished = packet->code != 0;
}

static void resolve_alias(struct audit *audit, struct received *packet)
{
    int64_t alias = notation_number(packet->properties, "topic-alias");
    if (alias < 0)
        return;
    require(alias >= 1 && (size_t)alias <= audit->topic_alias_maximum, packet,
            "an alias is from 1 to the client's maximum [MQTT-3.3.2-8, MQTT-3.3.2-11]");
    packet->topic_omitted = packet->topic[0] == '\0';
    if (packet->topic_omitted)
        packet->topic = audit->aliases[alias];
    require(packet->topic, packet, "an alias is set on this connection first [MQTT-3.3.2-7]");
    audit->aliases[alias] = packet->topic;
}

static void take_packet_id(struct audit *audit, struct received *packet, struct wire *body)
{
    packet->id = wire_take_u16(body);
    require(packet->id != 0, packet, "the packet id is not 0 [MQTT-2.2.1-4]");
    if (audit->misses_packets)
        return;
    if (!audit->id_in_use)
        audit->id_in_use = scratch_allocate((UINT16_MAX + 1) * sizeof *audit->id_in_use);
    require(!audit->id_in_use[packet->id], packet, "the packet id is not in use [MQTT-2.2.1-4]");
    audit->id_in_use[packet->id] = true;
    require(++audit->in_flight <= audit->receive_maximum, packet,
            "no more in flight than the client's Receive Maximum [MQTT-3.3.4-9]");
}

static void take_publish(struct audit *audit, struct received *packet, struct wire *body)
{
    require(packet->qos < 3, packet, "there is no QoS 3 [MQTT-3.3.1-4]");
    require(packet->qos > 0 || !packet->dup, packet, "QoS 0 is never DUP [MQTT-3.3.1-2]");
    packet->topic = wire_take_string(body);
    if (packet->qos > 0)
        take_packet_id(audit, packet, body);
    take_properties(audit, packet, body);
    resolve_alias(audit, packet);
    require(packet->topic[0] && !strpbrk(packet->topic, "+#"), packet,
            "a topic is not empty and has no wildcard [MQTT-3.3.2-2]");
    packet->length = wire_left(body);
    packet->payload = (const char *)wire_take_bytes(body, packet->length);
}

/* Version 5 lets a packet end before its code, or before its properties. */
static void take_optional_reason(struct audit *audit, struct received *packet, struct wire *body)
{
    if (audit->level == WIRE_MQTT_5 && wire_left(body) > 0)
        take_code(audit, packet, body);
    if (wire_left(body) > 0)
        take_properties(audit, packet, body);
}

static void take_code_list(struct audit *audit, struct received *packet, struct wire *body)
{
    take_properties(audit, packet, body);
    size_t count =
        packet->type == WIRE_UNSUBACK && audit->level != WIRE_MQTT_5 ? 0 : wire_left(body);
    char *codes = scratch_allocate(3 * count + 1);
    const uint8_t *first = body->bytes + body->taken;
    for (size_t i = 0; i < count; i++)
        snprintf(codes + 3 * i, 4, i + 1 < count ? "%02x " : "%02x",
                 take_code(audit, packet, body));
    packet->codes = codes;
    packet->code = count > 0 ? *first : 0;
}

static void take_acknowledgement(struct audit *audit, struct received *packet, struct wire *body)
{
    packet->id = wire_take_u16(body);
    if (packet->type == WIRE_SUBACK || packet->type == WIRE_UNSUBACK)
        take_code_list(audit, packet, body);
    else
        take_optional_reason(audit, packet, body);
    require(!audit->wants_no_problems || !packet->properties[0], packet,
            "no problem information after the client declined it [MQTT-3.1.2-29]");
}

static void take_body(struct audit *audit, struct received *packet, struct wire *body)
{
    switch (packet->type) {
    case WIRE_CONNACK:
        take_connack(audit, packet, body);
        break;
    case WIRE_PUBLISH:
        take_publish(audit, packet, body);
        break;
    case WIRE_PUBACK:
    case WIRE_PUBREC:
    case WIRE_PUBREL:
    case WIRE_PUBCOMP:
    case WIRE_SUBACK:
    case WIRE_UNSUBACK:
        take_acknowledgement(audit, packet, body);
        break;
    case WIRE_DISCONNECT:
        require(audit->level == WIRE_MQTT_5, packet, "only version 5 has a server's DISCONNECT");
        take_optional_reason(audit, packet, body);
        audit->finished = true;
        break;
    default:
        require(packet->type == WIRE_PINGRESP, packet, "a server's type and flags [MQTT-2.1.3-1]");
    }
}

static void check_order(const struct audit *audit, const struct received *packet)
{
    require(!audit->finished, packet, "nothing follows a refusal or DISCONNECT [MQTT-3.14.4-1]");
    require(audit->greeted != (packet->type == WIRE_CONNACK), packet,
            "one CONNACK, and it comes first [MQTT-3.2.0-1, MQTT-3.2.0-2]");
}

struct received *audit_packet(struct audit *audit, uint8_t first_byte, struct wire body)
{
    struct received *packet = scratch_allocate(sizeof *packet);
    *packet = (struct received){.type = first_byte, .properties = "", .size = body.length + 2};
    for (size_t length = body.length; length >= 128; length /= 128)
        packet->size++;
    if ((first_byte & 0xf0) == WIRE_PUBLISH) {
        packet->type = WIRE_PUBLISH;
        packet->dup = first_byte & 8;
        packet->qos = first_byte >> 1 & 3;
        packet->retain = first_byte & 1;
    }
    if (!audit->misses_packets)
        check_order(audit, packet);
    require(packet->size <= audit->maximum_packet_size, packet,
            "no larger than the client's Maximum Packet Size [MQTT-3.1.2-24]");
    take_body(audit, packet, &body);
    require(wire_left(&body) == 0, packet, "no bytes after its last field");
    return packet;
}

static size_t number_or(const char *properties, const char *name, size_t absent)
{
    int64_t number = notation_number(properties, name);
    return number < 0 ? absent : (size_t)number;
}

void audit_start(struct audit *audit, enum wire_level level, const struct wire *properties)
{
    struct wire copy = properties ? *properties : (struct wire){0};
    const char *asked = level == WIRE_MQTT_5 ? notation_take_properties(&copy, WIRE_CONNECT) : "";
    audit->level = level;
    audit->maximum_packet_size = number_or(asked, "maximum-packet-size", SIZE_MAX);
    audit->receive_maximum = number_or(asked, "receive-maximum", UINT16_MAX);
    audit->topic_alias_maximum = number_or(asked, "topic-alias-maximum", 0);
    audit->wants_no_problems = number_or(asked, "request-problem", 1) == 0;
    audit->wants_response_information = number_or(asked, "request-response", 0) == 1;
    audit->aliases = scratch_allocate((audit->topic_alias_maximum + 1) * sizeof *audit->aliases);
}

void audit_release(struct audit *audit, uint16_t id)
{
    if (!audit->id_in_use || !audit->id_in_use[id])
        return;
    audit->in_flight--;
    audit->id_in_use[id] = false;
}

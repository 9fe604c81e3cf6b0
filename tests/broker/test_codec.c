/* codec/ against the harness's own encoder and decoder, with which it shares no code. */
#include "bad_packets.h"
#include "codec/decode.h"
#include "codec/encode.h"
#include "codec/topic.h"
#include "fixture.h"

#include <stdlib.h>

static struct span span_of_wire(const struct wire *wire)
{
    return (struct span){wire->bytes, wire->length};
}

/* Decodes a copy of exactly this length, so that ASan sees any read past the end. */
static struct fault decode_alone(struct span bytes, enum wire_level at, struct packet *packet)
{
    uint8_t *copy = scratch_allocate(bytes.length);
    return decode_packet(span_copy(&copy, bytes), (enum mqtt_version)at, packet);
}

static struct fault decode_text(const char *notation, enum wire_level at, struct packet *packet)
{
    struct wire wire = {0};
    notation_put_packet(&wire, at, notation);
    return decode_alone(span_of_wire(&wire), at, packet);
}

static void expect_text(struct span span, const char *text)
{
    if (!span_equals(span, span_of(text)))
        harness_fail("expected \"%.60s\", not %s", text, wire_show(span.data, span.length));
}

Test(codec, every_field_of_a_connect_is_found)
{
    struct packet packet;
    cr_assert_null(decode_text("10 <MQTT> 05 f6 01 2c [session-expiry=70000 receive-maximum=9 "
                               "maximum-packet-size=99 topic-alias-maximum=3] <id> "
                               "[will-delay=5 message-expiry=6] <will> <%ff> <ann> <secret>",
                               WIRE_MQTT_5, &packet)
                       .rule);
    const struct connect *connect = &packet.connect;
    cr_assert(connect->version == MQTT_5 && connect->clean_start && connect->keep_alive == 300);
    cr_assert(connect->properties.session_expiry == 70000 &&
              connect->properties.receive_maximum == 9);
    cr_assert(connect->properties.maximum_packet_size == 99 &&
              connect->properties.topic_alias_maximum == 3);
    cr_assert(connect->has_will && connect->will.qos == 2 && connect->will.retain);
    cr_assert(connect->will.properties.will_delay == 5 &&
              connect->will.properties.message_expiry == 6);
    expect_text(connect->client_id, "id");
    expect_text(connect->will.topic, "will");
    expect_text(connect->will.payload, "\xff");
    expect_text(connect->user, "ann");
    expect_text(connect->password, "secret");
}

Test(codec, an_acknowledgement_may_have_exactly_the_reason_codes_that_are_listed_for_it)
{
    const char *const listed[][2] = {{"40", "00 10 80 83 87 90 91 97 99"},
                                     {"50", "00 10 80 83 87 90 91 97 99"},
                                     {"62", "00 92"},
                                     {"70", "00 92"}};
    for (size_t i = 0; i < sizeof listed / sizeof listed[0]; i++) {
        for (unsigned code = 0; code <= UINT8_MAX; code++) {
            const char *text = scratch_printf("%s 00 01 %02x", listed[i][0], code);
            const bool is_listed = strstr(listed[i][1], scratch_printf("%02x", code)) != NULL;
            struct packet packet;
            cr_assert_eq(decode_text(text, WIRE_MQTT_5, &packet).reason,
                         is_listed ? REASON_SUCCESS : REASON_PROTOCOL_ERROR, "%s", text);
        }
    }
}

Test(codec, the_top_bit_of_the_level_marks_a_bridge_before_version_5)
{
    struct packet packet;
    cr_assert_null(decode_text("10 <MQIsdp> 83 02 00 00 <a>", WIRE_MQTT_31, &packet).rule);
    cr_assert(packet.connect.is_bridge && packet.connect.version == MQTT_3_1);
    cr_assert_null(decode_text("10 <MQTT> 84 02 00 00 <a>", WIRE_MQTT_311, &packet).rule);
    cr_assert(packet.connect.is_bridge && packet.connect.version == MQTT_3_1_1);
    cr_assert_null(decode_text("10 <MQTT> 04 02 00 00 <a>", WIRE_MQTT_311, &packet).rule);
    cr_assert_not(packet.connect.is_bridge);
    cr_assert_eq(decode_text("10 <MQTT> 85 02 00 00 [] <a>", WIRE_MQTT_5, &packet).reason,
                 REASON_UNSUPPORTED_VERSION);
}

Test(codec, each_bad_packet_gets_a_rule_and_a_code_that_fits)
{
    const struct bad_packet *const lists[] = {bad_connects,  bad_headers,    bad_strings,
                                              bad_publishes, bad_subscribes, bad_properties};
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++) {
        for (const struct bad_packet *bad = lists[i]; bad->notation; bad++) {
            enum wire_level at = bad->only ? bad->only : WIRE_MQTT_5;
            const char *text = i == 0 ? bad_connect_notation(bad, at) : bad->notation;
            struct packet packet;
            struct fault fault = decode_text(text, at, &packet);
            cr_expect(fault.rule && strstr(bad->codes, scratch_printf("%02x", fault.reason)),
                      "%s got %02x: %s", text, fault.reason, fault.rule ? fault.rule : "accepted");
        }
    }
}

static struct wire_message random_message(struct random *random, enum wire_level at)
{
    const size_t sizes[] = {3, 140, 17000};
    struct wire_message message = {.topic = repeated("é/", random_between(random, 1, 70))};
    message.payload = repeated("p", random_below(random, sizes[random_below(random, 3)]));
    message.qos = (uint8_t)random_below(random, 3);
    message.retain = random_below(random, 2);
    message.dup = message.qos > 0 && random_below(random, 2);
    message.id = message.qos > 0 ? (uint16_t)random_between(random, 1, UINT16_MAX) : 0;
    if (at == WIRE_MQTT_5)
        message.properties =
            notation_properties(repeated("user=key:value ", random_below(random, 14)));
    return message;
}

static void expect_decoded(struct span bytes, enum wire_level at, const struct wire_message *sent)
{
    struct packet packet;
    cr_assert_null(decode_alone(bytes, at, &packet).rule);
    const struct publish *got = &packet.publish;
    cr_assert(packet.type == PACKET_PUBLISH && packet.id == sent->id && got->qos == sent->qos &&
              got->retain == sent->retain && got->dup == sent->dup);
    cr_assert(!sent->properties ||
              span_equals(got->properties.raw, span_of_wire(sent->properties)));
    expect_text(got->topic, sent->topic);
    expect_text(got->payload, sent->payload);
}

Test(codec, any_split_of_a_stream_gives_the_same_packets)
{
    enum {
        PACKETS = 40
    };
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct random random = random_seeded(seed);
        enum wire_level at = WIRE_MQTT_31 + seed % 3;
        struct wire_message sent[PACKETS];
        struct wire stream = {0};
        for (size_t i = 0; i < PACKETS; i++)
            wire_put_publish(&stream, sent[i] = random_message(&random, at));

        size_t decoded = 0;
        for (struct span input = {stream.bytes, 0}; decoded < PACKETS;) {
            size_t length;
            if (decode_length(input, &length).rule)
                harness_fail("packet %zu has a bad length", decoded);
            if (length > 0 && length <= input.length) {
                expect_decoded((struct span){input.data, length}, at, &sent[decoded++]);
                input = span_after(input, length);
                continue;
            }
            size_t left = stream.length - (size_t)(input.data - stream.bytes) - input.length;
            if (left == 0)
                harness_fail("the stream ended inside packet %zu", decoded);
            input.length += seed % 2 ? 1 : random_between(&random, 1, left < 300 ? left : 300);
        }
    }
}

static const char *const samples[] = {
    "10 <MQTT> 05 ce 00 3c [session-expiry=9 user=a:b] <id> [will-delay=1] <w> <x> <u> <p>",
    "82 00 01 [subscription-id=200] <a/+/é> 2d",
    "a2 00 01 [user=a:b] <$share/g/#>",
    "32 <a/b> 00 01 [topic-alias=1 correlation-data=xy]",
};

Test(codec, a_packet_cut_short_anywhere_is_refused)
{
    for (size_t i = 0; i < sizeof samples / sizeof samples[0]; i++) {
        struct wire whole = {0};
        notation_put_packet(&whole, WIRE_MQTT_5, samples[i]);
        for (size_t length = 2; length <= whole.length; length++) {
            struct packet packet;
            whole.bytes[1] = (uint8_t)(length - 2);
            struct fault fault =
                decode_alone((struct span){whole.bytes, length}, WIRE_MQTT_5, &packet);
            cr_assert_eq(fault.rule == NULL, length == whole.length, "%s at %zu", samples[i],
                         length);
        }
    }
}

Test(codec, every_code_point_but_nul_and_the_surrogates_is_text)
{
    for (uint32_t point = 0; point < 0x120000; point++) {
        size_t length = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
        uint8_t bytes[4];
        for (size_t i = 1; i < length; i++)
            bytes[length - i] = (uint8_t)(0x80 | (point >> 6 * (i - 1) & 0x3f));
        bytes[0] = (uint8_t)((length > 1 ? 0xf00U >> length : 0) | point >> 6 * (length - 1));

        bool valid = point > 0 && point <= 0x10ffff && (point < 0xd800 || point > 0xdfff);
        if ((topic_check_text((struct span){bytes, length}) == NULL) != valid)
            harness_fail("U+%04X is misjudged", point);
        if (length > 1 && !topic_check_text((struct span){bytes, length - 1}))
            harness_fail("U+%04X is accepted without its last byte", point);
    }
}

/* Text is checked a word at a time where it can be, so every position counts. */
Test(codec, a_bad_byte_is_found_at_any_position_in_a_name)
{
    for (size_t length = 1; length <= 40; length++) {
        for (size_t i = 0; i < 4 * length; i++) {
            char *name = repeated("x", length);
            name[i / 4] = "\0\xff+#"[i % 4];
            if (!topic_check_name((struct span){(const uint8_t *)name, length}))
                harness_fail("byte %zu of %zu was not looked at", i / 4, length);
        }
    }
}

Test(codec, a_publish_is_encoded_byte_for_byte_as_the_harness_would)
{
    struct random random = random_seeded(1);
    for (size_t i = 0; i < 600; i++) {
        enum wire_level at = WIRE_MQTT_31 + i % 3;
        struct wire_message message = random_message(&random, at);
        struct wire wanted = {0};
        wire_put_publish(&wanted, message);

        const struct publish_packet packet = {
            .topic = span_of(message.topic),
            .payload = span_of(message.payload),
            .properties = message.properties ? span_of_wire(message.properties) : span_of("unsent"),
            .id = message.id,
            .flags = wanted.bytes[0] & 0x0f,
        };
        size_t head = wanted.length - packet.payload.length;
        uint8_t *bytes = scratch_allocate(head);
        size_t id_offset = encode_publish_head(&packet, (enum mqtt_version)at, bytes);
        cr_assert_eq(encode_publish_size(&packet, (enum mqtt_version)at), wanted.length);
        cr_assert_eq(memcmp(bytes, wanted.bytes, head), 0);
        cr_assert(message.qos == 0 || (bytes[id_offset] << 8 | bytes[id_offset + 1]) == message.id);
    }
}

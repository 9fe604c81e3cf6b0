/* From a stream of bytes to packets, and back. */
#include "guest.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

/* A client that subscribes to everything and publishes at random, and what it should get back. */
static void write_story(struct random *random, size_t largest, struct wire *input,
                        struct wire *replies)
{
    wire_put_connect(input, (struct wire_connect){.id = "story",
                                                  .user = "user",
                                                  .password = "secret",
                                                  .will = {.topic = "gone", .payload = "bye"}});
    wire_put_subscribe(input, 9, "#", 1, NULL);
    wire_put_hex(replies, "20 02 00 00 90 03 00 09 00");
    for (uint16_t id = 1; id <= 12; id++) {
        size_t length = random_between(random, 1, largest);
        struct wire_message message = {
            .topic = "a/b", .payload = random_bytes(id, length), .length = length};
        wire_put_publish(replies, message);
        message.qos = (uint8_t)random_below(random, 3);
        message.id = (uint16_t)(id * 300);
        message.retain = random_below(random, 2);
        wire_put_publish(input, message);
        if (message.qos > 0)
            wire_put_ack(replies, message.qos == 1 ? WIRE_PUBACK : WIRE_PUBREC, message.id);
        wire_put_hex(input, "c0 00");
        wire_put_hex(replies, "d0 00");
    }
}

/* Feeds `first` bytes, and then pieces of 1 to `longest`. Returns the packets decoded. */
static struct wire replay(const struct wire *input, const struct wire *replies, size_t first,
                          size_t longest)
{
    struct random random = random_seeded(first);
    struct protocol protocol = guest_protocol(true);
    struct guest guest;
    guest_open(&guest, &protocol);
    for (size_t at = 0, count = first; at < input->length;) {
        count = count < input->length - at ? count : input->length - at;
        cr_assert_null(
            conversation_receive(&guest.conversation, (struct bytes){input->bytes + at, count}, 0));
        at += count;
        count = random_between(&random, 1, longest);
    }
    expect_same_bytes(&guest.received, replies);
    wire_free(&guest.received);
    guest_close(&guest);
    return guest.packets;
}

Test(framing, a_cut_at_any_byte_gives_the_same_packets)
{
    struct random random = random_seeded(1);
    struct wire input = {0};
    struct wire replies = {0};
    write_story(&random, 200, &input, &replies);
    struct wire whole = replay(&input, &replies, input.length, 1);
    for (size_t cut = 1; cut < input.length; cut++) {
        struct wire packets = replay(&input, &replies, cut, 1 << 20);
        expect_same_bytes(&packets, &whole);
    }
}

Test(framing, any_split_gives_the_same_packets)
{
    for (uint64_t seed = 0; seed < 16; seed++) {
        struct random random = random_seeded(seed);
        struct wire input = {0};
        struct wire replies = {0};
        write_story(&random, (size_t)1 << seed, &input, &replies);
        struct wire whole = replay(&input, &replies, input.length, 1);
        struct wire packets = replay(&input, &replies, 1, 1 + seed * seed * seed);
        expect_same_bytes(&packets, &whole);
    }
}

Test(framing, lengths_on_either_side_of_each_boundary_survive_a_round_trip)
{
    const size_t bodies[] = {4, 127, 128, 16383, 16384, MQTT_MAX_PACKET};
    for (size_t i = 0; i < sizeof bodies / sizeof bodies[0]; i++) {
        struct wire wire = {0};
        size_t length = bodies[i] - 3;
        wire_put_publish(&wire, (struct wire_message){.topic = "t",
                                                      .payload = random_bytes(i, length),
                                                      .length = length});
        struct mqtt_packet packet;
        size_t used;
        cr_assert_null(mqtt_decode((struct bytes){wire.bytes, wire.length}, &packet, &used));
        cr_assert_eq(used, wire.length);
        cr_assert_eq(mqtt_encoded_size(&packet), wire.length);
        struct wire encoded = {.bytes = random_bytes(0, used), .length = used};
        mqtt_encode(&packet, encoded.bytes);
        expect_same_bytes(&encoded, &wire);
    }
}

static const char *decode_hex(const char *hex)
{
    struct wire wire = {0};
    wire_put_hex(&wire, hex);
    struct mqtt_packet packet;
    size_t used;
    const char *problem = mqtt_decode((struct bytes){wire.bytes, wire.length}, &packet, &used);
    return problem != NULL ? problem : used == wire.length ? "accepted" : "unfinished";
}

Test(framing, each_broken_rule_is_named)
{
    static const char *const cases[][2] = {
        {"00", "packet type"},
        {"20", "packet type"},
        {"80", "MQTT-2.2.2-2"},
        {"30 80 80 80 80", "four bytes"},
        {"30 80 80 40", "unfinished"},
        {"30 81 80 40", "too large"},
        {"c0 01 00", "last field"},
        {"30 03 00 02 'a'", "past the end"},
        {"30 02 00 00", "MQTT-4.7.3-1"},
        {"30 03 00 01 '+'", "MQTT-3.3.2-2"},
        {"36 05 00 01 'a' 00 01", "MQTT-3.3.1-4"},
        {"38 03 00 01 'a'", "MQTT-3.3.1-2"},
        {"32 05 00 01 'a' 00 00", "MQTT-2.3.1-1"},
        {"30 03 00 01 00", "UTF-8"},
        {"30 03 00 01 80", "UTF-8"},
        {"30 04 00 01 c3 a9", "UTF-8"},
        {"30 04 00 02 c3 'a'", "UTF-8"},
        {"30 04 00 02 c0 af", "UTF-8"},
        {"30 05 00 03 ed a0 80", "UTF-8"},
        {"30 06 00 04 f4 90 80 80", "UTF-8"},
        {"30 0b 00 09 c3 a9 e6 b8 a9 f4 8f bf bf", "accepted"},
        {"82 02 00 01", "filter is required"},
        {"82 06 00 01 00 01 'a' 03", "QoS must be"},
        {"82 07 00 01 00 02 'a#' 00", "MQTT-4.7.1-2"},
        {"a2 06 00 01 00 02 'a+'", "MQTT-4.7.1-3"},
        {"10 0c 00 04 'HTTP' 04 02 00 00 00 00", "MQTT-3.1.2-1"},
        {"10 0c 00 04 'MQTT' 04 03 00 00 00 00", "MQTT-3.1.2-3"},
        {"10 0c 00 04 'MQTT' 04 22 00 00 00 00", "MQTT-3.1.2-11"},
        {"10 0c 00 04 'MQTT' 04 1e 00 00 00 00", "MQTT-3.1.2-14"},
        {"10 0e 00 04 'MQTT' 04 42 00 00 00 00 00 00", "MQTT-3.1.2-22"},
        {"12 0c 00 04 'MQTT' 04 02 00 00 00 00", "MQTT-2.2.2-2"},
        {"10 0c 00 04 'MQTT' 04 82 00 00 00 00", "past the end"},
        {"10 0f 00 06 'MQIsdp' 03 02 00 00 00 01 'a'", "accepted"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        const char *verdict = decode_hex(cases[i][0]);
        cr_expect(strstr(verdict, cases[i][1]), "%s: %s", cases[i][0], verdict);
    }
}

Test(framing, a_declared_length_allocates_nothing)
{
    struct protocol protocol = guest_protocol(true);
    struct guest guest;
    guest_open(&guest, &protocol);
    cr_assert_null(guest_send_hex(&guest, "10 80 80 40", 0));
    cr_assert_leq(guest.conversation.unfinished.capacity, 16);
    guest_close(&guest);
}

/* The harness builds the packets. This file names them for the story. */
#include "learn/check/check.h"

#include <string.h>

enum {
    DUP_BIT = 0x08,
    LONGEST_QUOTED_PAYLOAD = 30
};

/* Both bytes of an id differ, so that a server which swaps or drops one is found out. */
static uint16_t next_id(void)
{
    static uint16_t id = 0x0102;
    return ++id;
}

static size_t payload_length(struct wire_message message)
{
    return message.length ? message.length : strlen(message.payload);
}

static const char *name_message(struct wire_message message)
{
    size_t length = payload_length(message);
    const char *payload = length > LONGEST_QUOTED_PAYLOAD
                              ? scratch_printf("%zu bytes", length)
                              : scratch_printf("\"%s\"", (const char *)message.payload);
    return scratch_printf("%s to %s%s%s%s", payload, message.topic, message.qos ? " at QoS 1" : "",
                          message.retain ? " with RETAIN" : "", message.dup ? " with DUP" : "");
}

static void expect_ack(struct guest guest, const char *what, enum wire_type type, uint16_t id)
{
    struct wire wire = {0};
    wire_put_ack(&wire, type, id);
    guest_expect_wire(guest, what, &wire, NULL);
}

struct guest mqtt_join_with(struct wire_connect connect, bool session_present)
{
    struct guest guest = guest_connect(*connect.id ? connect.id : "A client with an empty id");
    const char *what = connect.keep_session ? "a CONNECT with Clean Session 0" : "a CONNECT";
    if (connect.keep_alive)
        what = scratch_printf("%s with a keep-alive of %u s", what, connect.keep_alive);
    if (connect.will.topic)
        what = scratch_printf("%s whose will is %s", what, name_message(connect.will));
    struct wire wire = {0};
    wire_put_connect(&wire, connect);
    guest_send_wire(guest, what, &wire);
    if (session_present)
        guest_expect(guest, "a CONNACK with Session Present", "20 02 01 00");
    else
        guest_expect(guest, "a CONNACK", "20 02 00 00");
    return guest;
}

struct guest mqtt_join(const char *id)
{
    return mqtt_join_with((struct wire_connect){.id = id}, false);
}

struct guest mqtt_join_kept(const char *id, bool session_present)
{
    return mqtt_join_with((struct wire_connect){.id = id, .keep_session = true}, session_present);
}

void mqtt_subscribe(struct guest guest, const char *filter, uint8_t qos)
{
    struct wire wire = {0};
    uint16_t id = next_id();
    wire_put_subscribe(&wire, id, filter, qos, NULL);
    guest_send_wire(guest, scratch_printf("a SUBSCRIBE to %s at QoS %u", filter, qos), &wire);
    guest_expect(guest, scratch_printf("a SUBACK that grants QoS %u", qos),
                 scratch_printf("90 03 %02x %02x %02x", id >> 8, id & 0xff, qos));
}

void mqtt_unsubscribe(struct guest guest, const char *filter)
{
    struct wire wire = {0};
    uint16_t id = next_id();
    wire_put_unsubscribe(&wire, id, filter, NULL);
    guest_send_wire(guest, scratch_printf("an UNSUBSCRIBE from %s", filter), &wire);
    expect_ack(guest, "an UNSUBACK", WIRE_UNSUBACK, id);
}

void mqtt_publish(struct guest guest, struct wire_message message)
{
    struct wire wire = {0};
    message.id = message.qos ? next_id() : 0;
    wire_put_publish(&wire, message);
    guest_send_wire(guest, scratch_printf("a PUBLISH of %s", name_message(message)), &wire);
    wire_free(&wire);
    if (message.qos)
        expect_ack(guest, "a PUBACK", WIRE_PUBACK, message.id);
}

static uint16_t expect_publish(struct guest guest, struct wire_message message, uint8_t free_flags)
{
    const char *what = scratch_printf("a PUBLISH of %s", name_message(message));
    bool any_id = message.qos && !message.id;
    if (any_id) {
        message.id = 1;
        what = scratch_printf("%s, with any packet id", what);
    }
    struct wire wire = {0};
    wire_put_publish(&wire, message);
    uint8_t *free_bits = scratch_allocate(wire.length);
    free_bits[0] = free_flags;
    size_t id_place = wire.length - payload_length(message) - sizeof message.id;
    if (any_id)
        memset(free_bits + id_place, 0xff, sizeof message.id);
    const uint8_t *came = guest_expect_wire(guest, what, &wire, free_bits);
    if (!message.qos)
        return 0;
    uint16_t id = (uint16_t)(came[id_place] << 8 | came[id_place + 1]);
    if (id == 0)
        harness_fail("That PUBLISH has the packet id 0, which MQTT does not allow.");
    return id;
}

uint16_t mqtt_expect(struct guest guest, struct wire_message message)
{
    return expect_publish(guest, message, 0);
}

uint16_t mqtt_expect_stored(struct guest guest, struct wire_message message)
{
    return expect_publish(guest, message, DUP_BIT);
}

void mqtt_acknowledge(struct guest guest, uint16_t id)
{
    struct wire wire = {0};
    wire_put_ack(&wire, WIRE_PUBACK, id);
    guest_send_wire(guest, "a PUBACK", &wire);
}

void mqtt_ping(struct guest guest)
{
    guest_send(guest, "a PINGREQ", "c0 00");
    guest_expect(guest, "a PINGRESP", "d0 00");
}

void mqtt_disconnect(struct guest guest)
{
    guest_send(guest, "a DISCONNECT", "e0 00");
    guest_expect_closed(guest);
}

const char *mqtt_filler(size_t length)
{
    return memset(scratch_allocate(length + 1), 'x', length);
}

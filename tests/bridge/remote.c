#include "remote.h"

#include "harness/peer.h"

#include <unistd.h>

struct remote remote_listen(void)
{
    uint16_t port;
    const int listener = tcp_listen(&port);
    return (struct remote){listener, scratch_printf("127.0.0.1:%u", port)};
}

struct process *start_bare_bridge(struct remote remote, const char *const *flags)
{
    return stage_start(9, process_join_words(WORDS("--threads", "4", "--bridge-address",
                                                   remote.address, "--bridge-client-id", "edge"),
                                             flags));
}

struct process *start_bridge(struct remote remote, const char *const *flags)
{
    return start_bare_bridge(
        remote, process_join_words(WORDS("--bridge-up", "up", "--bridge-down", "down"), flags));
}

struct device *accept_connect(struct remote remote)
{
    struct device *bridge = device_on(tcp_accept(remote.listener));
    struct wire connect = device_expect(bridge, WIRE_CONNECT);
    wire_take_string(&connect);
    bridge->peer->level = wire_take_byte(&connect);
    audit_start(&bridge->peer->audit, bridge->peer->level, NULL);
    bridge->peer->audit.misses_packets = true;
    return bridge;
}

struct wire *properties_of(const char *hex)
{
    struct wire *properties = scratch_allocate(sizeof *properties);
    wire_put_hex(properties, hex);
    return properties;
}

void send_connack(struct device *bridge, struct greeting greeting)
{
    struct wire body = {0};
    struct wire packet = {0};
    wire_put_byte(&body, greeting.session_present);
    wire_put_byte(&body, 0);
    if (bridge->peer->level == WIRE_MQTT_5) {
        const struct wire *properties = properties_of(scratch_printf(
            "29 0%d %s", greeting.has_identifiers, greeting.properties ? greeting.properties : ""));
        wire_put_varint(&body, properties->length);
        wire_put_bytes(&body, properties->bytes, properties->length);
    }
    wire_put_packet(&packet, WIRE_CONNACK, &body);
    device_send(bridge, &packet);
}

struct subscription grant(struct device *bridge)
{
    const bool is_5 = bridge->peer->level == WIRE_MQTT_5;
    struct wire body = device_expect(bridge, WIRE_SUBSCRIBE);
    struct wire answer = {0};
    struct wire packet = {0};
    struct subscription subscription = {0};
    wire_put_u16(&answer, wire_take_u16(&body));
    subscription.properties = is_5 ? wire_take_properties(&body) : NULL;
    subscription.filter = wire_take_string(&body);
    subscription.options = wire_take_byte(&body);
    wire_put_hex(&answer, is_5 ? "00 01" : "01");
    wire_put_packet(&packet, WIRE_SUBACK, &answer);
    device_send(bridge, &packet);
    return subscription;
}

struct device *greet(struct remote remote, struct greeting greeting)
{
    struct device *bridge = accept_connect(remote);
    cr_assert_eq(bridge->peer->level, WIRE_MQTT_5);
    if (greeting.speaks_only_3_1_1) {
        device_send_hex(bridge, "20 02 00 01");
        close(bridge->fd);
        bridge = accept_connect(remote);
        cr_assert_eq(bridge->peer->level, WIRE_MQTT_311);
    }
    send_connack(bridge, greeting);
    return bridge;
}

struct device *welcome(struct device *bridge)
{
    send_connack(bridge, (struct greeting){0});
    cr_assert_str_eq(grant(bridge).filter, "down/#");
    return bridge;
}

struct device *accept_bridge(struct remote remote)
{
    return welcome(accept_connect(remote));
}

void pass_a_quiet_second(struct device *bridge)
{
    device_expect(bridge, WIRE_PINGREQ);
    device_send_hex(bridge, "d0 00");
    fake_clock_advance(1001);
}

struct device *connect_v5(const struct process *broker, const char *id)
{
    return device_connect_with(broker->port, (struct wire_connect){.id = id, .level = WIRE_MQTT_5});
}

struct wire_message retained(const char *topic, const char *text)
{
    return (struct wire_message){topic, text, .qos = 1, .retain = true};
}

uint8_t offer(struct device *device, const char *topic, const char *text)
{
    device_send_publish(device, (struct wire_message){topic, text, .qos = 1});
    struct wire answer = device_expect(device, WIRE_PUBACK);
    wire_take_u16(&answer);
    return wire_left(&answer) > 0 ? wire_take_byte(&answer) : 0;
}

struct wire_message take(struct device *device, const char *topic, const char *text)
{
    const struct wire_message message = device_expect_message(device, topic, text);
    cr_assert_eq(message.qos, 1);
    device_acknowledge(device, message);
    return message;
}

void refuse(struct device *bridge, const char *topic, const char *text, uint8_t reason)
{
    peer_send_ack(bridge->peer, WIRE_PUBACK, device_expect_message(bridge, topic, text).id, reason);
}

void expect_retained(const struct process *broker, const char *filter, const char *text)
{
    struct device *late = device_connect(broker->port, "late");
    device_subscribe(late, filter, 0);
    if (text != NULL)
        cr_assert_str_eq(device_receive_message(late).payload, text);
    device_ping(late);
    device_disconnect(late);
}

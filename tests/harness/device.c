/* peer.c speaks the protocol. This file adds only the sending and comparing of raw bytes. */
#include "harness/device.h"

#include "harness/fail.h"
#include "harness/peer.h"
#include "harness/scratch.h"
#include "harness/tcp.h"

struct device *device_on(int fd)
{
    struct device *device = scratch_allocate(sizeof *device);
    device->fd = fd;
    device->peer = peer_on(fd, WIRE_MQTT_311);
    device->peer->in_lock_step = true;
    device->peer->audit.misses_packets = true;
    return device;
}

struct device *device_connect(uint16_t port, const char *id)
{
    return device_connect_with(port, (struct wire_connect){.id = id});
}

struct device *device_connect_with(uint16_t port, struct wire_connect connect)
{
    struct device *device = device_on(tcp_connect(port));
    uint8_t code = device_handshake(device, connect);
    if (code != 0)
        harness_fail("the CONNECT was refused with code %#x", code);
    return device;
}

uint8_t device_handshake(struct device *device, struct wire_connect connect)
{
    device->peer->level = connect.level ? connect.level : WIRE_MQTT_311;
    peer_send_connect(device->peer, connect);
    const struct received *connack = peer_await_connack(device->peer);
    device->session_present = connack->session_present;
    return connack->code;
}

void device_send(struct device *device, struct wire *wire)
{
    tcp_send(device->fd, wire->bytes, wire->length);
    wire_free(wire);
}

void device_send_hex(struct device *device, const char *hex)
{
    struct wire wire = {0};
    wire_put_hex(&wire, hex);
    device_send(device, &wire);
}

void device_send_ack(struct device *device, enum wire_type type, uint16_t id)
{
    peer_send_ack(device->peer, type, id, 0);
}

uint16_t device_send_publish(struct device *device, struct wire_message message)
{
    return peer_send_publish(device->peer, message);
}

void device_publish(struct device *device, const char *topic, const char *text, uint8_t qos)
{
    peer_publish(device->peer, topic, text, qos);
}

void device_publish_message(struct device *device, struct wire_message message)
{
    peer_publish_message(device->peer, message);
}

uint8_t device_subscribe(struct device *device, const char *filter, uint8_t options)
{
    return peer_try_subscribe(device->peer, filter, options, NULL);
}

void device_unsubscribe(struct device *device, const char *filter)
{
    if (peer_unsubscribe(device->peer, filter) >= WIRE_FIRST_FAILURE_CODE)
        harness_fail("the UNSUBSCRIBE from %s was refused", filter);
}

bool device_try_receive(struct device *device, struct wire_packet *packet)
{
    return peer_try_raw_packet(device->peer, packet);
}

struct wire device_expect(struct device *device, uint8_t first_byte)
{
    struct wire_packet packet;
    if (!device_try_receive(device, &packet))
        harness_fail("expected packet %02x, but the server closed the connection", first_byte);
    if (packet.first_byte != first_byte)
        harness_fail("expected packet %02x, but received %02x %s", first_byte, packet.first_byte,
                     wire_show(packet.body.bytes, packet.body.length));
    return packet.body;
}

void device_expect_hex(struct device *device, const char *hex)
{
    struct wire wire = {0};
    wire_put_hex(&wire, hex);
    tcp_expect(device->fd, wire.bytes, wire.length);
    wire_free(&wire);
}

void device_expect_ack(struct device *device, enum wire_type type, uint16_t id)
{
    uint8_t code = peer_expect_reply(device->peer, type, id)->code;
    if (code >= WIRE_FIRST_FAILURE_CODE)
        harness_fail("packet %02x reports a failure: code %02x", type, code);
}

static struct wire_message as_sent(const struct device *device, const struct received *message)
{
    bool has_properties = device->peer->level == WIRE_MQTT_5;
    return (struct wire_message){
        .topic = message->topic,
        .payload = message->payload,
        .length = message->length,
        .qos = message->qos,
        .retain = message->retain,
        .dup = message->dup,
        .id = message->id,
        .properties = has_properties ? notation_properties(message->properties) : NULL};
}

struct wire_message device_receive_message(struct device *device)
{
    return as_sent(device, peer_receive(device->peer));
}

struct wire_message device_expect_message(struct device *device, const char *topic,
                                          const char *text)
{
    return as_sent(device, peer_expect(device->peer, topic, text));
}

void device_acknowledge(struct device *device, struct wire_message message)
{
    peer_acknowledge(device->peer, &(struct received){.qos = message.qos, .id = message.id});
}

void device_ping(struct device *device)
{
    peer_ping(device->peer);
}

void device_disconnect(struct device *device)
{
    peer_disconnect(device->peer);
}

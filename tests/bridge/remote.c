#include "remote.h"

struct remote remote_listen(void)
{
    uint16_t port;
    const int listener = tcp_listen(&port);
    return (struct remote){listener, scratch_printf("127.0.0.1:%u", port)};
}

struct process *start_bridge(struct remote remote, const char *const *flags)
{
    return stage_start(9, process_join_words(WORDS("--threads", "4", "--bridge-address",
                                                   remote.address, "--bridge-client-id", "edge",
                                                   "--bridge-up", "up", "--bridge-down", "down"),
                                             flags));
}

struct device *accept_connect(struct remote remote)
{
    struct device *bridge = device_on(tcp_accept(remote.listener));
    device_expect(bridge, WIRE_CONNECT);
    return bridge;
}

struct device *welcome(struct device *bridge)
{
    device_send_hex(bridge, "20 02 00 00");
    device_expect_hex(bridge, "82 0b ff ff 00 06 'down/#' 01");
    device_send_hex(bridge, "90 03 ff ff 01");
    return bridge;
}

struct device *accept_bridge(struct remote remote)
{
    return welcome(accept_connect(remote));
}

uint8_t offer(struct device *device, const char *topic, const char *text)
{
    device_send_publish(device, (struct wire_message){topic, text, .qos = 1});
    struct wire answer = device_expect(device, WIRE_PUBACK);
    wire_take_u16(&answer);
    return wire_left(&answer) > 0 ? wire_take_byte(&answer) : 0;
}

void take(struct device *device, const char *topic, const char *text)
{
    const struct wire_message message = device_expect_message(device, topic, text);
    cr_assert_eq(message.qos, 1);
    device_acknowledge(device, message);
}

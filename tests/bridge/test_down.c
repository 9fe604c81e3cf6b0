/* Commands, from the remote broker to our devices. */
#include "remote.h"

#include <poll.h>

Test(bridge, acknowledges_a_command_only_once_our_broker_has_it_for_good)
{
    const struct remote remote = remote_listen();
    const char *const *flags = WORDS("--data-dir", scratch_folder());
    const struct wire_connect lamp = {.id = "lamp", .keep_session = true};
    struct process *broker = start_bridge(remote, flags);
    struct device *device = device_connect_with(broker->port, lamp);
    device_subscribe(device, "down/lamp", 1);
    device_disconnect(device);

    device_publish(accept_bridge(remote), "down/lamp", "on", 1);
    process_kill(broker);

    broker = start_bridge(remote, flags);
    take(device_connect_with(broker->port, lamp), "down/lamp", "on");
    process_stop(broker);
}

Test(bridge, drops_what_comes_down_outside_its_prefixes_so_that_nothing_loops)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, NULL);
    struct device *watcher = device_connect(broker->port, "watcher");
    device_subscribe(watcher, "#", 1);
    struct device *bridge = accept_bridge(remote);
    device_publish(bridge, "up/echo", "would loop", 1);
    device_publish(bridge, "downtown/x", "only looks like it", 1);
    device_publish(bridge, "down/x", "wanted", 1);
    take(watcher, "down/x", "wanted");
    process_await_log(broker, "it matches no --bridge-down filter");
    process_stop(broker);
}

/* The remote broker sends what it has kept as soon as we connect, and so would do it every time. */
Test(bridge, a_command_that_our_broker_refuses_comes_again_and_does_not_block_the_way_up)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, WORDS("--max-retained-bytes", "1"));
    struct device *device = device_connect(broker->port, "device");
    device_subscribe(device, "down/#", 1);
    struct device *bridge = accept_bridge(remote);
    device_send_publish(bridge, (struct wire_message){"down/x", "first", .qos = 1, .retain = true});
    process_await_log(broker, "closing: --max-retained-bytes");
    device_send_publish(bridge, (struct wire_message){"down/x", "must not pass it", .qos = 1});

    device_publish(device, "up/t", "21", 1);
    take(bridge, "up/t", "21");
    tcp_expect_closed(bridge->fd);
    device_publish(accept_bridge(remote), "down/x", "first", 1);
    take(device, "down/x", "first");
    process_stop(broker);
}

Test(bridge, acknowledges_and_drops_a_command_that_our_broker_could_never_take)
{
    const struct remote remote = remote_listen();
    struct process *broker =
        start_bridge(remote, WORDS("--max-packet-size", "1K", "--max-topic-levels", "4"));
    struct device *watcher = device_connect(broker->port, "watcher");
    device_subscribe(watcher, "#", 1);
    struct device *bridge = accept_bridge(remote);
    device_publish(bridge, "down/x", scratch_printf("%02000d", 0), 1);
    device_publish(bridge, "down/2/3/4/5", "too deep", 1);
    device_publish(bridge, "down/+", "not a topic", 1);
    device_publish(bridge, "down/x", "wanted", 1);
    take(watcher, "down/x", "wanted");
    process_await_log_count(broker, "dropped the remote broker's message", 3);
    process_stop(broker);
}

/* The PUBACK comes while nearly all of the packet is unsent, so the bridge cannot be keeping it. */
Test(bridge, a_command_past_the_packet_limit_is_skipped_as_it_arrives)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, WORDS("--max-packet-size", "1K"));
    struct device *watcher = device_connect(broker->port, "watcher");
    device_subscribe(watcher, "#", 1);
    struct device *bridge = accept_bridge(remote);
    const size_t remaining = 1 << 21;
    const size_t head_size = 10;
    device_send_hex(bridge, "32 80 80 80 01 00 06 'dow'");
    device_send_hex(bridge, "'n/x' 00 09");
    device_expect_ack(bridge, WIRE_PUBACK, 9);
    tcp_send(bridge->fd, scratch_allocate(remaining), remaining - head_size);
    device_publish(bridge, "down/x", "wanted", 1);
    take(watcher, "down/x", "wanted");

    device_send_hex(bridge, "90 80 80 80 01");
    process_await_log(broker, "it sent a packet that is too large");
    process_stop(broker);
}

/* Our broker has a Receive Maximum, and would close the local link if the bridge went past it. */
Test(bridge, a_burst_of_commands_that_wait_for_the_disk_arrives_whole)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, WORDS("--data-dir", scratch_folder()));
    struct device *lamp =
        device_connect_with(broker->port, (struct wire_connect){"lamp", .keep_session = true});
    device_subscribe(lamp, "down/#", 1);
    device_disconnect(lamp);
    struct device *bridge = accept_bridge(remote);
    struct wire burst = {0};
    for (uint16_t id = 1; id <= 5000; id++)
        wire_put_publish(&burst, (struct wire_message){"down/x", "", .qos = 1, .id = id,
                                                       .properties = properties_of("")});
    device_send(bridge, &burst);
    for (uint16_t id = 1; id <= 5000; id++)
        device_expect_ack(bridge, WIRE_PUBACK, id);
    process_stop(broker);
}

/* Sends commands until the remote broker's socket has taken none for a while. Returns how many
 * whole ones that was. */
static size_t flood(const struct device *bridge, const char *payload)
{
    for (size_t count = 0;; count++) {
        cr_assert_lt(count, 2000, "the bridge never stopped reading");
        struct wire wire = {0};
        wire_put_publish(&wire, (struct wire_message){"down/x", payload, .qos = 1,
                                                      .id = (uint16_t)(count + 1),
                                                      .properties = properties_of("")});
        for (size_t sent = 0; sent < wire.length;) {
            if (poll(&(struct pollfd){.fd = bridge->fd, .events = POLLOUT}, 1, 300) == 0)
                return count;
            sent += tcp_send_some(bridge->fd, wire.bytes + sent, wire.length - sent);
        }
        wire_free(&wire);
    }
}

Test(bridge, a_slow_device_slows_the_remote_broker_and_gets_every_command)
{
    const struct remote remote = remote_listen();
    struct process *broker =
        start_bridge(remote, WORDS("--max-queue-bytes", "64K", "--max-parked-bytes", "64K",
                                   "--stall-seconds", "120"));
    struct device *device = device_connect(broker->port, "device");
    device_subscribe(device, "down/#", 1);
    struct device *bridge = accept_bridge(remote);
    const char *payload = scratch_printf("%060000d", 0);
    const size_t count = flood(bridge, payload);
    for (size_t i = 0; i < count; i++)
        take(device, "down/x", payload);
    for (size_t i = 0; i < count; i++)
        device_expect_ack(bridge, WIRE_PUBACK, (uint16_t)(i + 1));
    process_stop(broker);
}

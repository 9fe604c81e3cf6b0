/* A remote broker that hangs up: which messages become dead letters because of it, and which are
 * not. */
#include "remote.h"

#include <unistd.h>

/* Hangs up on this message so many times, and returns the next connection. */
static struct device *reject(struct remote remote, struct device *bridge, const char *text,
                             int times)
{
    for (int failure = 0; failure < times; failure++) {
        device_expect_message(bridge, "up/a.b", text);
        close(bridge->fd);
        bridge = accept_bridge(remote);
    }
    return bridge;
}

Test(bridge, dead_letters_the_one_message_that_the_remote_broker_keeps_hanging_up_on)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, WORDS("--bridge-reject-seconds", "0"));
    struct device *bridge = accept_bridge(remote);
    struct device *sensor = device_connect(broker->port, "sensor");
    device_publish(sensor, "up/good", "before", 1);
    device_publish(sensor, "up/a.b", "poison", 1);
    device_publish(sensor, "up/good", "after", 1);
    device_expect_message(bridge, "up/good", "before");
    device_expect_message(bridge, "up/a.b", "poison");
    close(bridge->fd);

    bridge = accept_bridge(remote);
    take(bridge, "up/good", "before");
    bridge = reject(remote, bridge, "poison", 5);
    take(bridge, "up/good", "after");

    device_publish(sensor, "up/a.b", "known", 1);
    bridge = reject(remote, bridge, "known", 2);
    device_publish(sensor, "up/good", "last", 1);
    take(bridge, "up/good", "last");
    process_await_log(broker, "keeps rejecting a message to \"up/a.b\"");
    device_subscribe(sensor, "$share/rejected/$bridge/rejected/#", 1);
    take(sensor, "$bridge/rejected/up/a.b", "poison");
    take(sensor, "$bridge/rejected/up/a.b", "known");
    process_stop(broker);
}

static void expect_five_hang_ups_to_be_forgiven(const char *reject_seconds, int first_delay_ms)
{
    fake_clock_start(FAKE_CLOCK_RUNNING);
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, WORDS("--bridge-reject-seconds", reject_seconds));
    device_publish(device_connect(broker->port, "sensor"), "up/t", "unlucky", 1);
    for (int failure = 0; failure < 5; failure++) {
        struct device *bridge = accept_bridge(remote);
        device_expect_message(bridge, "up/t", "unlucky");
        if (failure == 0)
            fake_clock_advance(first_delay_ms);
        close(bridge->fd);
    }
    take(accept_bridge(remote), "up/t", "unlucky");
    process_stop(broker);
}

Test(bridge, a_short_run_of_hang_ups_makes_no_dead_letter)
{
    expect_five_hang_ups_to_be_forgiven("3600", 0);
}

Test(bridge, a_hang_up_after_a_time_out_is_no_rejection)
{
    expect_five_hang_ups_to_be_forgiven("0", 2200);
}

Test(bridge, nor_is_it_one_when_the_bridge_hangs_up_on_a_broken_rule)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, WORDS("--bridge-reject-seconds", "0"));
    device_publish(device_connect(broker->port, "sensor"), "up/t", "unlucky", 1);
    for (int failure = 0; failure < 5; failure++) {
        struct device *bridge = accept_bridge(remote);
        device_expect_message(bridge, "up/t", "unlucky");
        device_send_publish(bridge, (struct wire_message){"down/x", "too high", .qos = 2});
        tcp_expect_closed(bridge->fd);
    }
    take(accept_bridge(remote), "up/t", "unlucky");
    process_await_log(broker, "it sent QoS 2 to a subscription at QoS 1");
    process_stop(broker);
}

Test(bridge, keeps_trying_a_rejected_message_when_there_is_no_room_for_its_dead_letter)
{
    const struct remote remote = remote_listen();
    struct process *broker =
        start_bridge(remote, WORDS("--bridge-reject-seconds", "0", "--max-queue-bytes", "4K"));
    struct device *sensor = device_connect(broker->port, "sensor");
    const char *large = scratch_printf("%05000d", 0);
    device_publish(sensor, "up/a.b", large, 1);
    struct device *bridge = reject(remote, accept_bridge(remote), large, 5);

    struct device *sender =
        device_connect_with(broker->port, (struct wire_connect){.level = WIRE_MQTT_5});
    for (struct deadline deadline = deadline_start(); offer(sender, "up/a.b", "next") != 0;)
        deadline_pause(deadline, "the first to leave the bridge's queue");
    take(reject(remote, bridge, "next", 2), "up/a.b", "next");
    process_await_log(broker, "the queue of rejected messages is full");
    process_stop(broker);
}

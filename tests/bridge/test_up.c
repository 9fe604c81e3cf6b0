/* The bridge's queue, and the messages that go up from it. */
#include "remote.h"

#include <unistd.h>

Test(bridge, forwards_only_its_prefixes_in_order_at_qos_1_and_keeps_retain)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, NULL);
    struct device *bridge = accept_bridge(remote);
    struct device *sensor = device_connect(broker->port, "sensor");
    device_publish(sensor, "upper/x", "stays here", 1);
    for (int i = 0; i < 600; i++)
        device_publish(sensor, "up/n", scratch_printf("%d", i), (uint8_t)(i % 3));
    device_publish_message(
        sensor, (struct wire_message){.topic = "up", .payload = "kept", .qos = 1, .retain = true});

    for (int i = 0; i < 600; i++)
        take(bridge, "up/n", scratch_printf("%d", i));
    cr_assert(device_expect_message(bridge, "up", "kept").retain);
    process_stop(broker);
}

/* Our broker hands over QoS 0 with no window of its own. */
Test(bridge, keeps_more_qos_0_than_its_window_while_the_remote_broker_is_down)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, NULL);
    struct device *bridge = accept_connect(remote);
    struct device *sensor = device_connect(broker->port, "sensor");
    for (int i = 0; i < 1000; i++) {
        device_publish(sensor, "up/n", scratch_printf("%d", i), 0);
        device_ping(sensor);
    }
    welcome(bridge);
    for (int i = 0; i < 1000; i++)
        take(bridge, "up/n", scratch_printf("%d", i));
    process_stop(broker);
}

Test(bridge, waits_ever_longer_for_a_remote_broker_that_takes_nothing)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, NULL);
    struct device *bridge = accept_bridge(remote);
    for (int64_t gap_ms = 100; gap_ms <= 400; gap_ms *= 2) {
        const int64_t closed_at = deadline_now_ms();
        close(bridge->fd);
        bridge = accept_bridge(remote);
        cr_assert_geq(deadline_now_ms() - closed_at, gap_ms);
    }
    process_stop(broker);
}

Test(bridge, what_the_remote_broker_has_not_acknowledged_survives_kill_9)
{
    const struct remote remote = remote_listen();
    const char *const *flags = WORDS("--data-dir", scratch_folder());
    struct process *broker = start_bridge(remote, flags);
    struct device *bridge = accept_bridge(remote);
    struct device *sensor = device_connect(broker->port, "sensor");
    device_publish(sensor, "up/t", "in flight", 1);
    device_expect_message(bridge, "up/t", "in flight");
    device_publish(sensor, "up/t", "last", 1);
    process_kill(broker);

    broker = start_bridge(remote, flags);
    bridge = accept_bridge(remote);
    take(bridge, "up/t", "in flight");
    take(bridge, "up/t", "last");
    process_stop(broker);
}

Test(bridge, moves_on_to_the_next_address_and_sends_again_with_dup)
{
    const struct remote first = remote_listen();
    const struct remote second = remote_listen();
    struct process *broker = start_bridge(first, WORDS("--bridge-address", second.address));
    struct device *bridge = accept_bridge(first);
    device_publish(device_connect(broker->port, "sensor"), "up/t", "21", 1);
    cr_assert_not(device_expect_message(bridge, "up/t", "21").dup);
    close(bridge->fd);
    cr_assert(device_expect_message(accept_bridge(second), "up/t", "21").dup);
    process_stop(broker);
}

/* Returns how many publishes were accepted before the first refusal. */
static int fill_queue(struct device *sensor)
{
    for (int count = 0;; count++) {
        const uint8_t code = offer(sensor, "up/t", scratch_printf("%01000d", count));
        if (code != 0) {
            cr_assert_eq(code, 0x97);
            return count;
        }
        cr_assert_lt(count, 100, "64 KiB cannot hold this many");
    }
}

Test(bridge, refuses_publishes_while_its_queue_is_full_and_loses_none_that_it_took)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, WORDS("--max-queue-bytes", "64K"));
    struct device *bridge = accept_connect(remote);
    const int accepted = fill_queue(connect_v5(broker, "sensor"));
    cr_assert_gt(accepted, 40);
    welcome(bridge);
    for (int i = 0; i < accepted; i++)
        take(bridge, "up/t", scratch_printf("%01000d", i));
    process_stop(broker);
}

Test(bridge, a_full_queue_from_an_earlier_configuration_refuses_nothing_and_keeps_its_messages)
{
    const struct remote remote = remote_listen();
    const char *const *flags = WORDS("--data-dir", scratch_folder(), "--max-queue-bytes", "64K");
    struct process *broker = start_bridge(remote, flags);
    accept_connect(remote);
    const int accepted = fill_queue(connect_v5(broker, "sensor"));
    process_stop(broker);

    broker = stage_start(9, flags);
    process_await_log(broker, "still wait from an earlier --bridge-up");
    device_publish(connect_v5(broker, "sensor"), "up/t", "local only", 1);
    process_stop(broker);

    broker = start_bridge(remote, flags);
    struct device *bridge = accept_bridge(remote);
    for (int i = 0; i < accepted; i++)
        take(bridge, "up/t", scratch_printf("%01000d", i));
    device_publish(connect_v5(broker, "sensor"), "up/t", "bridged again", 1);
    take(bridge, "up/t", "bridged again");
    process_stop(broker);
}

Test(bridge, drains_a_queue_that_has_taken_all_the_memory)
{
    const struct remote remote = remote_listen();
    const char *const *flags = WORDS("--data-dir", scratch_folder());
    struct process *broker = start_bridge(remote, flags);
    accept_connect(remote);
    struct device *sensor = device_connect(broker->port, "sensor");
    for (int i = 0; i < 30; i++)
        device_publish(sensor, "up/t", scratch_printf("%060000d", i), 1);
    process_kill(broker);

    broker = start_bridge(remote, process_join_words(flags, WORDS("--max-memory", "1M")));
    struct device *bridge = accept_bridge(remote);
    for (int i = 0; i < 30; i++)
        take(bridge, "up/t", scratch_printf("%060000d", i));
    process_stop(broker);
}

Test(bridge, has_more_prefixes_than_a_client_may_have_subscriptions)
{
    const struct remote remote = remote_listen();
    struct process *broker =
        start_bridge(remote, WORDS("--bridge-up", "second", "--max-subscriptions", "1"));
    device_publish(device_connect(broker->port, "sensor"), "second/t", "21", 1);
    take(accept_bridge(remote), "second/t", "21");
    process_stop(broker);
}

Test(bridge, no_client_can_pose_as_the_bridge_or_join_its_queue)
{
    struct process *broker = start_bridge(remote_listen(), NULL);
    struct device *poser = device_on(tcp_connect(broker->port));
    cr_assert_eq(device_handshake(poser, (struct wire_connect){.id = "$bridge-up"}), 2);
    cr_assert_eq(device_subscribe(device_connect(broker->port, "x"), "$share/$bridge/up/#", 1),
                 0x80);
    process_stop(broker);
}

/* A remote broker that refuses a message or hangs up on it: when that makes a dead letter. */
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
    process_await_log(broker, "rejects a message to \"up/a.b\"");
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

    struct device *sender = connect_v5(broker, "sender");
    for (struct deadline deadline = deadline_start(); offer(sender, "up/a.b", "next") != 0;)
        deadline_pause(deadline, "the first to leave the bridge's queue");
    take(reject(remote, bridge, "next", 2), "up/a.b", "next");
    process_await_log(broker, "the queue of dead letters is full");
    process_stop(broker);
}

Test(bridge, a_lasting_refusal_makes_a_dead_letter_at_once_and_keeps_the_connection)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, NULL);
    struct device *bridge =
        greet(remote, (struct greeting){.properties = "27 00 00 00 64"}); /* 100 bytes at most */
    grant(bridge);
    struct device *sensor = device_connect(broker->port, "sensor");
    const char *large = scratch_printf("%0100d", 0);
    device_publish(sensor, "up/secret", "denied", 1);
    device_publish(sensor, "up/large", large, 1);
    device_publish(sensor, "up/t", "unheard", 1);
    refuse(bridge, "up/secret", "denied", 0x87);
    refuse(bridge, "up/t", "unheard", 0x10); /* "no subscribers" is a success */
    process_await_log(broker, "\"up/secret\": it does not authorise --bridge-user");

    device_subscribe(sensor, "$share/rejected/$bridge/rejected/#", 1);
    take(sensor, "$bridge/rejected/up/secret", "denied");
    take(sensor, "$bridge/rejected/up/large", large);
    device_publish(sensor, "up/t", "last", 1);
    take(bridge, "up/t", "last");
    process_stop(broker);
}

/* Refuses "old" this many times, and accepts the "new" that follows it in the first round. */
static struct process *refuse_repeatedly(uint8_t reason, int times, struct device **bridge)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, WORDS("--bridge-reject-seconds", "0"));
    struct device *sensor = device_connect(broker->port, "sensor");
    device_publish(sensor, "up/t", "old", 1);
    device_publish(sensor, "up/t", "new", 1);
    fake_clock_advance(1);
    *bridge = accept_bridge(remote);
    for (int round = 0; round < times; round++) {
        refuse(*bridge, "up/t", "old", reason);
        if (round == 0)
            take(*bridge, "up/t", "new");
        fake_clock_advance(1001);
    }
    return broker;
}

Test(bridge, waits_for_a_remote_broker_that_is_full_and_keeps_the_order)
{
    struct device *bridge;
    struct process *broker = refuse_repeatedly(0x97, 8, &bridge);
    cr_assert_not(take(bridge, "up/t", "old").dup);
    take(bridge, "up/t", "new");
    cr_assert_eq(process_count_log(broker, "it has reached one of its limits"), 1);
    process_stop(broker);
}

Test(bridge, five_refusals_with_no_reason_make_a_dead_letter)
{
    struct device *bridge;
    struct process *broker = refuse_repeatedly(0x80, 5, &bridge);
    take(bridge, "up/t", "new");
    process_await_log(broker, "it is now a dead letter");
    process_stop(broker);
}

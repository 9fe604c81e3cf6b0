/* $delayed/SECONDS/TOPIC. */
#include "support/broker.h"
#include "support/rig.h"

#include <criterion/criterion.h>

enum {
    HOUR_MS = 3600 * 1000,
    NOT_AUTHORIZED = 0x87,
    TOPIC_NAME_INVALID = 0x90,
    QUOTA_EXCEEDED = 0x97,
};

static uint8_t try_delay(struct peer *peer, const char *topic)
{
    return peer_try_publish(peer, (struct wire_message){.topic = topic, .payload = "x", .qos = 1});
}

Test(delayed, reaches_ordinary_and_shared_subscriptions_when_due_and_not_before)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    struct process *broker = stage_start(9, NULL);
    struct peer *plain = broker_visit(broker);
    struct peer *member = broker_visit(broker);
    peer_subscribe(plain, "a/b", 2);
    peer_subscribe(member, "$share/g/a/+", 2);
    struct peer *sender = broker_visit(broker);

    for (uint8_t qos = 0; qos <= 2; qos++) {
        peer_publish(sender, "$delayed/0.125/a/b", "late", qos);
        peer_ping(sender);
        fake_clock_advance(124);
        peer_expect_quiet(plain);
        fake_clock_advance(2);
        cr_assert_eq(peer_take(plain, "a/b", "late")->qos, qos);
        peer_take(member, "a/b", "late");
    }
    peer_expect_quiet(plain);
    process_stop(broker);
}

Test(delayed, a_short_delay_overtakes_a_long_one_and_equal_ones_keep_their_order)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    struct process *broker = stage_start(9, NULL);
    struct peer *peer = broker_visit(broker);
    peer_subscribe(peer, "t", 1);
    peer_publish(peer, "$delayed/3600/t", "much later", 1);
    for (int i = 0; i < 50; i++)
        peer_publish(peer, "$delayed/0.05/t", scratch_printf("%d", i), 1);
    fake_clock_advance(51);
    for (int i = 0; i < 50; i++)
        peer_take(peer, "t", scratch_printf("%d", i));
    peer_expect_quiet(peer);
    process_stop(broker);
}

Test(delayed, is_retained_only_when_due)
{
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    struct peer *peer = broker_visit(broker);
    peer_subscribe(peer, "state/+", 1);
    struct wire_message message = {"$delayed/3600/state/b", "x", .qos = 1, .retain = true};
    peer_publish_message(peer, message);
    message.topic = "$delayed/0.001/state/a";
    peer_publish_message(peer, message);
    peer_take(peer, "state/a", "x");
    broker_flush(broker);

    broker = broker_crash(broker, folder, NULL);
    peer = broker_visit(broker);
    peer_subscribe(peer, "state/+", 1);
    cr_assert(peer_take(peer, "state/a", "x")->retain);
    peer_expect_quiet(peer);
    process_stop(broker);
}

Test(delayed, the_due_time_is_wall_clock_time_and_a_restart_does_not_move_it)
{
    fake_clock_start(FAKE_CLOCK_RUNNING);
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    const uint64_t before = (uint64_t)fake_clock_wall_ms();
    peer_publish(broker_visit(broker), "$delayed/3600.5/t", "x", 1);
    const uint64_t after = (uint64_t)fake_clock_wall_ms();
    process_stop(broker_crash(broker, folder, NULL));

    struct rig *rig = rig_open(folder);
    cr_assert_eq(rig->image->delayed_count, 1);
    cr_assert_geq(rig->image->delayed[0].due_at, before + HOUR_MS + 500);
    cr_assert_leq(rig->image->delayed[0].due_at, after + HOUR_MS + 501);
    rig_close(rig);
}

Test(delayed, what_fell_due_while_the_broker_was_down_goes_out_at_once_in_order)
{
    fake_clock_start(FAKE_CLOCK_RUNNING);
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, WORDS("--threads", "3"));
    broker_leave_subscriber(broker, "reader", "t");
    broker_leave_subscriber(broker, "worker", "$share/g/t");
    static const int hours[] = {3, 1, 9, 5, 2, 4};
    for (size_t i = 0; i < sizeof hours / sizeof hours[0]; i++)
        peer_publish(broker_visit(broker), scratch_printf("$delayed/%d/t", hours[i] * 3600),
                     scratch_printf("%d", hours[i]), 2);
    process_kill(broker);
    fake_clock_advance(6 * HOUR_MS);

    broker = broker_start(folder, WORDS("--threads", "4"));
    struct peer *peers[] = {broker_resume(broker, "reader"), broker_resume(broker, "worker")};
    for (size_t i = 0; i < 2; i++) {
        for (int hour = 1; hour <= 5; hour++)
            peer_take(peers[i], "t", scratch_printf("%d", hour));
        peer_expect_quiet(peers[i]);
    }
    process_stop(broker);
}

Test(delayed, access_rules_apply_to_the_topic_after_the_delay)
{
    const char *rules = scratch_file("topic readwrite open/#\ntopic write $delayed/1/#\n");
    struct process *broker = stage_start(9, WORDS("--acl-file", rules));
    struct peer *peer = broker_visit(broker);
    peer_subscribe(peer, "open/#", 1);
    cr_assert_eq(try_delay(peer, "$delayed/1/closed"), NOT_AUTHORIZED);
    cr_assert_eq(try_delay(peer, "$delayed/0.01/open/door"), 0);
    peer_take(peer, "open/door", "x");
    process_stop(broker);
}

static const char *const bad_topics[] = {
    "$delayed/",
    "$delayed/5",
    "$delayed/5/",
    "$delayed//t",
    "$delayed/-1/t",
    "$delayed/soon/t",
    "$delayed/1e3/t",
    "$delayed/1.2.3/t",
    "$delayed/./t",
    "$delayed/ 1/t",
    "$delayed/0x10/t",
    "$delayed/0.0001/t",
    "$delayed/99999999999999999999999/t",
};

Test(delayed, a_bad_delay_gets_a_reason_code_and_the_client_stays)
{
    struct process *broker = stage_start(9, NULL);
    struct peer *peer = broker_visit(broker);
    peer_subscribe(peer, "#", 1);
    for (size_t i = 0; i < sizeof bad_topics / sizeof bad_topics[0]; i++)
        cr_assert_eq(try_delay(peer, bad_topics[i]), TOPIC_NAME_INVALID, "%s", bad_topics[i]);
    peer_expect_quiet(peer);
    process_stop(broker);
}

Test(delayed, a_bad_delay_from_version_3_is_logged_and_the_connection_closed)
{
    struct process *broker = stage_start(9, NULL);
    struct peer *peer =
        peer_connect(broker->port, (struct wire_connect){.id = "old", .level = WIRE_MQTT_311});
    peer_send_publish(peer, (struct wire_message){"$delayed/soon/t", .qos = 1});
    peer_expect_closed(peer, 0);
    process_await_log(broker, "delay");
    process_stop(broker);
}

Test(delayed, the_number_held_has_a_limit_that_counts_those_from_before_a_restart)
{
    const char *folder = scratch_folder();
    const char *const *flags = WORDS("--max-delayed", "2");
    struct process *broker = broker_start(folder, flags);
    struct peer *peer = broker_visit(broker);
    peer_subscribe(peer, "soon", 1);
    cr_assert_eq(try_delay(peer, "$delayed/3600/t"), 0);
    cr_assert_eq(try_delay(peer, "$delayed/0.001/soon"), 0);
    peer_take(peer, "soon", "x");
    broker_flush(broker);
    cr_assert_eq(try_delay(peer, "$delayed/3600/t"), 0);
    cr_assert_eq(try_delay(broker_visit(broker), "$delayed/3600/t"), QUOTA_EXCEEDED);

    broker = broker_crash(broker, folder, flags);
    cr_assert_eq(try_delay(broker_visit(broker), "$delayed/3600/t"), QUOTA_EXCEEDED);
    process_stop(broker);
}

Test(delayed, a_qos_2_publish_that_is_sent_again_after_a_crash_is_held_once)
{
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    struct wire_message message = {"$delayed/3600/t", "x", .qos = 2, .id = 5};
    struct peer *sender = broker_enrol(broker, "sender");
    peer_expect_reply(sender, WIRE_PUBREC, peer_send_publish(sender, message));

    broker = broker_crash(broker, folder, NULL);
    message.dup = true;
    peer_publish_message(broker_resume(broker, "sender"), message);
    process_stop(broker);
    struct rig *rig = rig_open(folder);
    cr_assert_eq(rig->image->delayed_count, 1);
    rig_close(rig);
}

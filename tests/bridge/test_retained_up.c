/* The remote broker's retained messages under an up filter follow ours. */
#include "remote.h"

#include <string.h>
#include <unistd.h>

#define MARK "26 00 06 'bridge' 00 04 'edge'"

static const struct greeting old_session = {.session_present = true};
static const struct greeting allows_audit = {.session_present = true, .has_identifiers = true};

static struct process *start_upwards(struct remote remote, const char *const *flags)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    return start_bare_bridge(remote, process_join_words(WORDS("--bridge-up", "up"), flags));
}

/* The clock stands still, so this moves it until the bridge tries again. */
static struct device *greet_again(struct remote remote, struct greeting greeting)
{
    for (struct deadline deadline = deadline_start(); !tcp_readable_within(remote.listener, 0);
         deadline_pause(deadline, "the bridge to connect"))
        fake_clock_advance(101);
    return greet(remote, greeting);
}

static void pass_seconds(int count)
{
    for (int second = 0; second < count; second++)
        fake_clock_advance(1001);
}

static void expect_nothing_more(const struct process *broker, struct device *bridge)
{
    pass_seconds(3);
    device_publish(device_connect(broker->port, "last"), "up/end", "end", 1);
    take(bridge, "up/end", "end");
    fake_clock_advance(1); /* this returns once the bridge has handled the PUBACK */
}

static void retain(const struct process *broker, const char *topic, const char *text, uint8_t qos)
{
    struct device *sensor = device_connect(broker->port, "sensor");
    device_publish_message(sensor, (struct wire_message){topic, text, .qos = qos, .retain = true});
    device_disconnect(sensor);
}

Test(retained_up, they_are_sent_again_only_if_the_remote_broker_has_lost_the_session)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_upwards(remote, NULL);
    retain(broker, "up/t", "21", 0);
    retain(broker, "other/t", "stays here", 1);
    struct device *bridge = greet(remote, (struct greeting){0});
    const struct wire *mark = take(bridge, "up/t", "21").properties;
    const struct wire *wanted = properties_of(MARK);
    cr_assert(mark->length == wanted->length && !memcmp(mark->bytes, wanted->bytes, mark->length));
    expect_nothing_more(broker, bridge);

    close(bridge->fd);
    bridge = greet_again(remote, old_session);
    expect_nothing_more(broker, bridge);

    close(bridge->fd);
    close(greet_again(remote, (struct greeting){0})->fd); /* before the repair could begin */
    bridge = greet_again(remote, old_session);
    pass_seconds(1);
    cr_assert(take(bridge, "up/t", "21").retain);
    expect_nothing_more(broker, bridge);
    process_stop(broker);
}

Test(retained_up, changes_that_a_full_queue_dropped_are_sent_after_the_backlog)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_upwards(remote, WORDS("--max-queue-bytes", "64K"));
    struct device *bridge = greet(remote, (struct greeting){0});
    for (const char *const *topic = WORDS("up/changed", "up/cleared", "up/same"); *topic; topic++) {
        retain(broker, *topic, "18", 0);
        take(bridge, *topic, "18");
    }
    expect_nothing_more(broker, bridge);
    close(bridge->fd);

    struct device *sensor = connect_v5(broker, "filler");
    const char *filler = scratch_printf("%01000d", 0);
    int accepted = 0;
    while (offer(sensor, "up/filler", filler) == 0)
        accepted++;
    retain(broker, "up/changed", "21", 0);
    retain(broker, "up/cleared", "", 0);
    bridge = greet_again(remote, old_session);
    pass_seconds(3);
    while (accepted-- > 0)
        take(bridge, "up/filler", filler);
    pass_seconds(2);
    for (int i = 0; i < 2; i++) {
        const struct wire_message repair = device_receive_message(bridge);
        cr_assert(repair.retain);
        cr_assert_str_eq(repair.topic, repair.length > 0 ? "up/changed" : "up/cleared");
        cr_assert_str_eq(repair.payload, repair.length > 0 ? "21" : "");
        device_acknowledge(bridge, repair);
    }
    expect_nothing_more(broker, bridge);
    process_stop(broker);
}

/* Stores one retained message at each QoS, both of which reach the remote broker. */
static const char *const *prepare_folder(struct remote remote)
{
    const char *const *flags = process_join_words(WORDS("--data-dir", scratch_folder()), NULL);
    struct process *broker = start_upwards(remote, flags);
    struct device *bridge = greet(remote, (struct greeting){0});
    for (uint8_t qos = 0; qos <= 1; qos++) {
        retain(broker, scratch_printf("up/qos%u", qos), "21", qos);
        take(bridge, scratch_printf("up/qos%u", qos), "21");
    }
    retain(broker, "new/t", "21", 1);
    fake_clock_advance(1);
    process_stop(broker);
    return flags;
}

Test(retained_up, a_restart_with_no_audit_sends_only_what_the_queue_may_have_lost)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_upwards(remote, prepare_folder(remote));
    struct device *bridge = greet(remote, old_session);
    pass_seconds(1);
    take(bridge, "up/qos0", "21");
    expect_nothing_more(broker, bridge);
    process_stop(broker);
}

Test(retained_up, a_new_filter_sends_what_was_retained_under_it_before)
{
    const struct remote remote = remote_listen();
    const char *const *flags = prepare_folder(remote);
    struct process *broker =
        start_bare_bridge(remote, process_join_words(WORDS("--bridge-up", "new"), flags));
    struct device *bridge = greet(remote, old_session);
    pass_seconds(1);
    take(bridge, "new/t", "21");
    process_stop(broker);
}

static void replay(struct device *bridge, const char *topic, const char *properties)
{
    device_send_publish(bridge, (struct wire_message){topic, "21", .retain = true,
                                                      .properties = properties_of(properties)});
}

Test(retained_up, an_audit_clears_only_what_we_sent_and_have_lost)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_upwards(remote, prepare_folder(remote));
    struct device *bridge = greet(remote, allows_audit);
    const struct subscription audit = grant(bridge);
    cr_assert_str_eq(audit.filter, "up/#");
    replay(bridge, "up/qos0", "0b 01");
    replay(bridge, "up/qos1", "0b 01");
    replay(bridge, "up/lost", "0b 01 " MARK);
    replay(bridge, "up/anothers", "0b 01 26 00 06 'bridge' 00 05 'edge2'");
    replay(bridge, "up/a_clients", "0b 01");
    pass_a_quiet_second(bridge);
    pass_a_quiet_second(bridge);
    device_expect(bridge, WIRE_UNSUBSCRIBE);
    cr_assert(take(bridge, "up/lost", "").retain);
    expect_nothing_more(broker, bridge);
    cr_assert_eq(process_count_log(broker, "dropped"), 0);
    process_stop(broker);
}

Test(retained_up, what_an_audit_does_not_find_is_sent_at_any_qos)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_upwards(remote, prepare_folder(remote));
    struct device *bridge = greet(remote, allows_audit);
    grant(bridge);
    replay(bridge, "up/qos0", "0b 01");
    pass_a_quiet_second(bridge);
    pass_a_quiet_second(bridge);
    device_expect(bridge, WIRE_UNSUBSCRIBE);
    cr_assert(take(bridge, "up/qos1", "21").retain);
    expect_nothing_more(broker, bridge);

    close(bridge->fd);
    expect_nothing_more(broker, greet_again(remote, allows_audit));
    process_stop(broker);
}

Test(retained_up, a_value_that_waited_in_the_queue_goes_up_once_despite_an_audit)
{
    const struct remote remote = remote_listen();
    const char *const *flags = WORDS("--data-dir", scratch_folder());
    struct process *broker = start_upwards(remote, flags);
    struct device *unanswered = accept_connect(remote);
    retain(broker, "up/t", "21", 1);
    process_stop(broker);
    close(unanswered->fd);

    broker = start_upwards(remote, flags);
    struct device *bridge = greet(remote, allows_audit);
    grant(bridge);
    device_expect(bridge, WIRE_PINGREQ);
    take(bridge, "up/t", "21");
    device_send_hex(bridge, "d0 00");
    pass_seconds(1);
    device_expect(bridge, WIRE_UNSUBSCRIBE);
    expect_nothing_more(broker, bridge);
    process_stop(broker);
}

Test(retained_up, after_a_refused_audit_only_what_the_queue_may_have_lost_is_sent)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_upwards(remote, prepare_folder(remote));
    struct device *bridge = greet(remote, allows_audit);
    struct wire subscribe = device_expect(bridge, WIRE_SUBSCRIBE);
    const uint16_t id = wire_take_u16(&subscribe);
    device_send_hex(bridge, scratch_printf("90 04 %02x %02x 00 87", id >> 8, id & 0xff));
    pass_a_quiet_second(bridge);
    device_expect(bridge, WIRE_UNSUBSCRIBE);
    take(bridge, "up/qos0", "21");
    expect_nothing_more(broker, bridge);
    process_stop(broker);
}

/* The audit's replay comes after three seconds of these messages, and must still be heeded. */
static void expect_audit_to_wait_behind(struct device *bridge, struct wire_message message)
{
    grant(bridge);
    for (int second = 0; second < 3; second++) {
        device_send_publish(bridge, message);
        pass_a_quiet_second(bridge);
    }
    replay(bridge, "up/lost", "0b 01 " MARK);
    pass_a_quiet_second(bridge);
    pass_a_quiet_second(bridge);
    device_expect(bridge, WIRE_UNSUBSCRIBE);
    take(bridge, "up/lost", "");
}

Test(retained_up, an_audit_waits_behind_a_backlog)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_upwards(remote, NULL);
    expect_audit_to_wait_behind(
        greet(remote, allows_audit),
        (struct wire_message){"down/job", "x", .properties = properties_of("0b 07")});
    process_stop(broker);
}

Test(retained_up, an_audit_waits_behind_the_replay_of_the_down_filters)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_upwards(remote, WORDS("--bridge-down", "down"));
    struct device *bridge = greet(remote, (struct greeting){.has_identifiers = true});
    const struct subscription down = grant(bridge);
    expect_audit_to_wait_behind(bridge, (struct wire_message){"down/t", "x", .retain = true,
                                                              .properties = down.properties});
    process_stop(broker);
}

/* The remote broker may be silent only because it waits for the PUBACK that we hold back. */
Test(retained_up, an_audit_does_not_end_while_a_message_is_unacknowledged)
{
    const struct remote remote = remote_listen();
    struct process *broker =
        start_upwards(remote, WORDS("--bridge-down", "down", "--max-retained-bytes", "1"));
    struct device *bridge = greet(remote, (struct greeting){.has_identifiers = true});
    const struct subscription down = grant(bridge);
    grant(bridge);
    device_send_publish(bridge, (struct wire_message){"down/t", "refused", .qos = 1, .retain = true,
                                                      .properties = down.properties});
    process_await_log(broker, "closing: --max-retained-bytes");
    for (int second = 0; second < 4; second++)
        pass_a_quiet_second(bridge);
    process_stop(broker);
}

/* Retains "18" on up/t, which goes up, and then cuts the connection. */
static void begin_outage(struct process *broker, struct remote remote)
{
    struct device *bridge = greet(remote, (struct greeting){0});
    retain(broker, "up/t", "18", 1);
    take(bridge, "up/t", "18");
    expect_nothing_more(broker, bridge);
    close(bridge->fd);
    process_await_log(broker, "no connection to");
}

static void retain_for_two_seconds(const struct process *broker, const char *text)
{
    struct wire_message message = retained("up/t", text);
    message.properties = properties_of("02 00 00 00 02");
    device_publish_message(connect_v5(broker, "brief"), message);
}

/* With no filler the change expires in the uplink's window, and behind one in the group's queue. */
Test(retained_up, a_change_that_expires_during_an_outage_clears_the_old_value)
{
    for (int has_filler = 0; has_filler <= 1; has_filler++) {
        const struct remote remote = remote_listen();
        struct process *broker = start_upwards(remote, WORDS("--max-inflight", "1"));
        begin_outage(broker, remote);
        if (has_filler)
            device_publish(device_connect(broker->port, "filler"), "up/filler", "x", 1);
        retain_for_two_seconds(broker, "21");
        pass_seconds(4);
        struct device *bridge = greet_again(remote, old_session);
        if (has_filler)
            take(bridge, "up/filler", "x");
        pass_seconds(3);
        cr_assert(take(bridge, "up/t", "").retain);
        expect_nothing_more(broker, bridge);
        process_stop(broker);
    }
}

Test(retained_up, an_expired_change_does_not_disturb_the_one_after_it)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_upwards(remote, NULL);
    begin_outage(broker, remote);
    retain_for_two_seconds(broker, "21");
    retain(broker, "up/t", "22", 1);
    pass_seconds(4);
    struct device *bridge = greet_again(remote, old_session);
    take(bridge, "up/t", "22");
    expect_nothing_more(broker, bridge);
    process_stop(broker);
}

Test(retained_up, a_server_that_hangs_up_on_the_audit_is_asked_three_times)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_upwards(remote, NULL);
    for (int attempt = 0; attempt <= 3; attempt++) {
        struct device *bridge = greet_again(remote, (struct greeting){.has_identifiers = true});
        device_expect(bridge, attempt < 3 ? WIRE_SUBSCRIBE : WIRE_UNSUBSCRIBE);
        close(bridge->fd);
    }
    process_stop(broker);
}

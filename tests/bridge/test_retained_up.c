/* The remote broker's retained messages under an up filter follow ours. */
#include "remote.h"

#include <string.h>
#include <unistd.h>

#define MARK "26 00 06 'bridge' 00 04 'edge'"

static const struct greeting old_session = {.session_present = true};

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
    struct device *bridge =
        greet(remote, (struct greeting){.session_present = true, .has_identifiers = true});
    const struct subscription audit = grant(bridge);
    cr_assert_str_eq(audit.filter, "up/#");
    replay(bridge, "up/qos0", "0b 01");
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

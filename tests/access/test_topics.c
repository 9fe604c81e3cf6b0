/* The ACL in the running broker: every way in which a message can come in or go out. */
#include "guarded.h"

static const char rules[] = "user alice\ntopic a/#\ntopic deny a/secret\ntopic read news\n"
                            "user bob\ntopic read a/open\npattern d/%c/#\n";

Test(topics, a_denied_publish_gets_0x87_and_is_neither_routed_nor_retained)
{
    const struct guarded broker = guarded_start(rules, NULL);
    struct device *admin = guarded_watch(broker);
    struct device *alice = guarded_connect(broker, "alice");
    cr_assert_eq(guarded_publish(alice, "news", 1), NOT_AUTHORIZED);
    cr_assert_eq(guarded_publish(alice, "a/secret", 2), NOT_AUTHORIZED);
    device_publish_message(alice,
                           (struct wire_message){.topic = "news", .payload = "x", .retain = true});
    guarded_expect_nothing(admin, alice, "a/end");
    device_subscribe(admin, "news", 0);
    guarded_expect_nothing(admin, alice, "a/end");
    process_stop(broker.process);
}

/* MQTT 3.1.1 lets a server either acknowledge or close [MQTT-3.3.5-2]. */
Test(topics, version_3_cannot_be_told_no_so_it_is_acknowledged_and_the_refusal_logged)
{
    const struct guarded broker = guarded_start(rules, NULL);
    struct device *admin = guarded_watch(broker);
    struct wire_connect login = guarded_login("alice");
    login.level = WIRE_MQTT_311;
    struct device *alice = device_connect_with(broker.process->port, login);
    for (uint8_t qos = 0; qos <= 2; qos++)
        device_publish(alice, "a/secret", "x", qos);
    guarded_expect_nothing(admin, alice, "a/end");
    process_await_log(broker.process, "a/secret");
    process_stop(broker.process);
}

Test(topics, an_alias_for_a_denied_topic_is_denied_too)
{
    const struct guarded broker = guarded_start(rules, NULL);
    struct device *admin = guarded_watch(broker);
    struct device *alice = guarded_connect(broker, "alice");
    device_send_hex(alice, "30 0a 00 04 'news' 03 23 00 01  30 06 00 00 03 23 00 01");
    guarded_expect_nothing(admin, alice, "a/end");
    process_stop(broker.process);
}

Test(topics, a_wholly_denied_filter_fails_in_the_suback)
{
    const struct guarded broker = guarded_start(rules, NULL);
    struct device *alice = guarded_connect(broker, "alice");
    for (const char *const *filter = WORDS("b/#", "a/secret", "$SYS/#", "$share/g/b"); *filter;
         filter++)
        cr_assert_eq(device_subscribe(alice, *filter, 1), NOT_AUTHORIZED, "%s", *filter);
    cr_assert_eq(device_subscribe(alice, "+/secret/#", 1), 1);

    struct wire_connect login = guarded_login("bob");
    login.level = WIRE_MQTT_311;
    struct device *bob = device_connect_with(broker.process->port, login);
    device_send_hex(bob, "82 0f 00 01 00 01 'b' 01 00 06 'a/open' 01");
    device_expect_hex(bob, "90 04 00 01 80 01");
    process_stop(broker.process);
}

/* MQTT 3.1's SUBACK has no code for failure. */
Test(topics, version_3_1_gets_a_grant_but_no_messages_and_the_refusal_is_logged)
{
    const struct guarded broker = guarded_start(rules, NULL);
    struct device *admin = guarded_connect(broker, "admin");
    struct wire_connect login = guarded_login("alice");
    login.level = WIRE_MQTT_31;
    struct device *alice = device_connect_with(broker.process->port, login);
    cr_assert_eq(device_subscribe(alice, "a/secret", 0), 0);
    process_await_log(broker.process, "a/secret");
    device_subscribe(alice, "news", 0);
    device_publish(admin, "a/secret", "x", 0);
    guarded_expect_nothing(alice, admin, "news");
    process_stop(broker.process);
}

Test(topics, a_wide_filter_gets_only_what_may_be_read_live_or_retained)
{
    const struct guarded broker = guarded_start(rules, NULL);
    struct device *admin = guarded_connect(broker, "admin");
    for (const char *const *topic = WORDS("a/secret", "a/open", "b"); *topic != NULL; topic++)
        device_publish_message(
            admin,
            (struct wire_message){.topic = *topic, .payload = "kept", .qos = 1, .retain = true});
    struct device *alice = guarded_connect(broker, "alice");
    device_subscribe(alice, "#", 1);
    device_acknowledge(alice, device_expect_message(alice, "a/open", "kept"));
    for (uint8_t qos = 0; qos <= 2; qos++)
        device_publish(admin, "a/secret", "live", qos);
    guarded_expect_nothing(alice, admin, "news");
    process_stop(broker.process);
}

Test(topics, a_will_needs_the_right_to_write_when_it_is_made_and_when_it_is_sent)
{
    const struct guarded broker = guarded_start(rules, NULL);
    struct device *admin = guarded_watch(broker);
    struct wire_connect login = guarded_login("alice");
    login.will = (struct wire_message){.topic = "news", .payload = "gone"};
    tcp_reset(device_connect_with(broker.process->port, login)->fd);
    process_await_log(broker.process, "its will to \"news\" is withheld");

    login.will.topic = "a/will";
    tcp_reset(device_connect_with(broker.process->port, login)->fd);
    device_expect_message(admin, "a/will", "gone");

    device_connect_with(broker.process->port, login);
    guarded_reload(broker, "admin:" SECRET_HASH "\nalice:" SECRET_HASH, "user alice\ntopic end",
                   RELOADED);
    /* The old connection's will would be routed before the new one's CONNACK. */
    guarded_expect_nothing(admin, guarded_connect(broker, "alice"), "end");
    process_stop(broker.process);
}

Test(topics, a_withheld_will_is_not_sent_after_a_crash_either)
{
    const char *const *flags = WORDS("--data-dir", scratch_folder());
    struct guarded broker = guarded_start(rules, flags);
    struct wire_connect login = guarded_login("alice");
    login.will = (struct wire_message){.topic = "news", .payload = "gone", .retain = true};
    device_publish_message(
        device_connect_with(broker.process->port, login),
        (struct wire_message){"a/x", "makes the log durable", .qos = 1, .retain = true});
    process_kill(broker.process);
    broker = guarded_start(rules, flags);
    struct device *admin = guarded_connect(broker, "admin");
    device_subscribe(admin, "news", 0);
    guarded_expect_nothing(admin, admin, "news");
    process_stop(broker.process);
}

Test(topics, a_client_id_with_a_wildcard_reaches_nobody_elses_topics)
{
    const struct guarded broker = guarded_start(rules, NULL);
    for (const char *const *id = WORDS("+", "#", "alice/x"); *id != NULL; id++) {
        struct wire_connect login = guarded_login("bob");
        login.id = *id;
        struct device *bob = device_connect_with(broker.process->port, login);
        cr_assert_eq(device_subscribe(bob, "d/#", 0), NOT_AUTHORIZED);
        cr_assert_eq(guarded_publish(bob, "d/alice/x", 1), NOT_AUTHORIZED);
    }
    cr_assert_lt(guarded_publish(guarded_connect(broker, "alice"), "d/alice/x", 1), 0x80);
    process_stop(broker.process);
}

Test(topics, a_work_queue_gives_a_message_to_a_member_that_may_read_it)
{
    const struct guarded broker = guarded_start(rules, NULL);
    struct device *admin = guarded_connect(broker, "admin");
    struct device *alice = guarded_connect(broker, "alice");
    struct device *bob = guarded_connect(broker, "bob");
    cr_assert_eq(device_subscribe(bob, "$share/g/a/#", 1), 1);
    cr_assert_eq(device_subscribe(alice, "$share/g/a/#", 1), 1);
    device_publish(admin, "a/secret", "for neither", 1);
    /* More than alice has room for, so some must wait for her while bob is idle. */
    for (int job = 0; job < 100; job++)
        device_publish(admin, "a/job", "for alice", 1);
    for (int job = 0; job < 100; job++)
        device_acknowledge(alice, device_expect_message(alice, "a/job", "for alice"));
    device_ping(bob);
    process_stop(broker.process);
}

static struct wire_connect lasting_alice(void)
{
    return (struct wire_connect){
        .id = "alice", .user = "alice", .password = "secret", .keep_session = true};
}

/* Alice is away, and bob, whom it returns, works past the jobs that only she may read. */
static struct device *leave_jobs_for_alice(struct guarded broker, int count)
{
    struct device *admin = guarded_connect(broker, "admin");
    struct device *alice = device_connect_with(broker.process->port, lasting_alice());
    struct device *bob = guarded_connect(broker, "bob");
    device_subscribe(alice, "$share/g/a/#", 1);
    device_disconnect(alice);
    device_subscribe(bob, "$share/g/a/#", 1);
    for (int job = 0; job < count; job++)
        device_publish(admin, "a/job", scratch_printf("%d", job), 1);
    device_publish(admin, "a/open", "for bob", 1);
    device_acknowledge(bob, device_expect_message(bob, "a/open", "for bob"));
    return bob;
}

static void take_jobs(struct device *member, int count)
{
    for (int job = 0; job < count; job++)
        device_acknowledge(member,
                           device_expect_message(member, "a/job", scratch_printf("%d", job)));
}

Test(topics, a_work_queue_keeps_what_only_an_absent_member_may_read)
{
    const struct guarded broker = guarded_start(rules, NULL);
    struct device *bob = leave_jobs_for_alice(broker, 3000);

    /* A new member has the group look at all of them again, which takes several turns. */
    device_unsubscribe(bob, "$share/g/a/#");
    device_publish(guarded_connect(broker, "admin"), "a/open", "behind them", 1);
    device_subscribe(bob, "$share/g/a/#", 1);
    device_acknowledge(bob, device_expect_message(bob, "a/open", "behind them"));

    take_jobs(device_connect_with(broker.process->port, lasting_alice()), 3000);
    process_stop(broker.process);
}

Test(topics, a_reload_gives_those_messages_to_a_member_that_may_now_read_them)
{
    const struct guarded broker = guarded_start(rules, NULL);
    struct device *bob = leave_jobs_for_alice(broker, 3);
    guarded_reload(broker, "bob:" SECRET_HASH, "user bob\ntopic a/#", RELOADED);
    take_jobs(bob, 3);
    process_stop(broker.process);
}

Test(topics, a_delayed_publish_is_judged_by_the_topic_that_it_will_reach)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    const struct guarded broker = guarded_start("user alice\ntopic a\ntopic $delayed/#", NULL);
    struct device *admin = guarded_watch(broker);
    struct device *alice = guarded_connect(broker, "alice");
    cr_assert_eq(guarded_publish(alice, "$delayed/1/b", 1), NOT_AUTHORIZED);
    cr_assert_lt(guarded_publish(alice, "$delayed/1/a", 1), 0x80);
    fake_clock_advance(1001);
    device_expect_message(admin, "a", "x");
    process_stop(broker.process);
}

Test(topics, nobody_publishes_under_sys_with_or_without_an_acl)
{
    const struct guarded guarded = guarded_start("", NULL);
    const struct guarded open = {.process = stage_start(9, NULL)};
    for (int round = 0; round < 2; round++) {
        const struct guarded broker = round == 0 ? guarded : open;
        struct device *admin = guarded_connect(broker, "admin");
        device_subscribe(admin, "$SYS/forged", 0);
        cr_assert_eq(guarded_publish(admin, "$SYS/forged", 1), NOT_AUTHORIZED);
        cr_assert_geq(guarded_publish(admin, "$delayed/1/$SYS/forged", 1), 0x80);
        struct wire_connect login = guarded_login("admin");
        login.will = (struct wire_message){.topic = "$SYS/forged"};
        cr_assert_eq(guarded_try(broker, login), NOT_AUTHORIZED);
        device_ping(admin);
        process_stop(broker.process);
    }
}

/* Our retained messages under a down filter follow the remote broker's. */
#include "remote.h"

#include <unistd.h>

struct scene {
    struct remote remote;
    struct process *broker;
    struct device *watcher; /* subscribed to down/# all along */
    struct device *bridge;
    struct subscription subscription;
};

static void reconnect(struct scene *scene, struct greeting greeting)
{
    if (scene->bridge != NULL)
        close(scene->bridge->fd);
    scene->bridge = greet(scene->remote, greeting);
    scene->subscription = grant(scene->bridge);
}

static struct scene start_scene(struct greeting greeting, const char *const *flags)
{
    fake_clock_start(FAKE_CLOCK_RUNNING);
    struct scene scene = {.remote = remote_listen()};
    scene.broker =
        start_bare_bridge(scene.remote, process_join_words(WORDS("--bridge-down", "down"), flags));
    scene.watcher = device_connect(scene.broker->port, "watcher");
    device_subscribe(scene.watcher, "down/#", 0);
    reconnect(&scene, greeting);
    return scene;
}

/* The remote broker sends a message with RETAIN, for the current subscription. */
static void send_retained(const struct scene *scene, const char *topic, const char *text)
{
    device_send_publish(scene->bridge,
                        (struct wire_message){topic, text, .retain = true,
                                              .properties = scene->subscription.properties});
}

static void pass_on(const struct scene *scene, const char *topic, const char *text)
{
    send_retained(scene, topic, text);
    device_expect_message(scene->watcher, topic, text);
}

static void expect_nothing_more(const struct scene *scene)
{
    device_publish(scene->bridge, "down/end", "end", 0);
    device_expect_message(scene->watcher, "down/end", "end");
}

/* Answers pings until the watcher hears that this topic is cleared. */
static void await_clearing(const struct scene *scene, const char *topic)
{
    for (struct deadline deadline = deadline_start(); !tcp_readable_within(scene->watcher->fd, 0);
         deadline_pause(deadline, "a copy to be cleared")) {
        if (tcp_readable_within(scene->bridge->fd, 0))
            pass_a_quiet_second(scene->bridge);
    }
    device_expect_message(scene->watcher, topic, "");
}

static const struct greeting new_session = {.has_identifiers = true};
static const struct greeting old_session = {.has_identifiers = true, .session_present = true};

Test(retained_down, our_copy_follows_each_change)
{
    struct scene scene = start_scene(new_session, NULL);
    pass_on(&scene, "down/t", "18");
    expect_retained(scene.broker, "down/#", "18");
    pass_on(&scene, "down/t", "21");
    expect_retained(scene.broker, "down/#", "21");
    pass_on(&scene, "down/t", "");
    expect_retained(scene.broker, "down/#", NULL);
    process_stop(scene.broker);
}

Test(retained_down, a_reconnection_passes_on_what_changed_and_repeats_nothing)
{
    for (int has_identifiers = 0; has_identifiers <= 1; has_identifiers++) {
        struct scene scene = start_scene(new_session, NULL);
        for (const char *const *topic = WORDS("down/same", "down/new", "down/gone"); *topic;
             topic++)
            pass_on(&scene, *topic, "18");
        reconnect(&scene, (struct greeting){.has_identifiers = has_identifiers,
                                            .session_present = has_identifiers});
        send_retained(&scene, "down/same", "18");
        pass_on(&scene, "down/new", "21");
        await_clearing(&scene, "down/gone");
        expect_nothing_more(&scene);
        expect_retained(scene.broker, "down/same", "18");
        expect_retained(scene.broker, "down/new", "21");
        expect_retained(scene.broker, "down/gone", NULL);
        process_stop(scene.broker);
    }
}

Test(retained_down, a_command_that_is_really_sent_again_is_not_taken_for_a_repeat)
{
    struct scene scene = start_scene(new_session, NULL);
    pass_on(&scene, "down/door", "open");
    const struct scene earlier = scene;
    reconnect(&scene, old_session);
    struct scene queued = scene; /* messages from the outage carry the earlier identifier */
    queued.subscription = earlier.subscription;
    pass_on(&queued, "down/door", "open");
    pass_on(&queued, "down/door", "shut");
    send_retained(&scene, "down/door", "shut"); /* the replay */
    pass_on(&scene, "down/door", "shut");
    expect_nothing_more(&scene);
    process_stop(scene.broker);
}

Test(retained_down, no_copy_is_cleared_while_the_remote_broker_is_silent)
{
    struct scene scene = start_scene(new_session, NULL);
    pass_on(&scene, "down/t", "18");
    reconnect(&scene, old_session);
    for (int second = 0; second < 5; second++)
        fake_clock_advance(1001);
    expect_retained(scene.broker, "down/#", "18");
    await_clearing(&scene, "down/t");
    process_stop(scene.broker);
}

/* The remote broker answers each ping at once, but its replay is queued behind other messages. */
Test(retained_down, a_replay_that_comes_after_a_long_backlog_clears_and_repeats_nothing)
{
    for (int has_identifiers = 0; has_identifiers <= 1; has_identifiers++) {
        struct scene scene = start_scene(new_session, NULL);
        pass_on(&scene, "down/door", "open");
        struct wire *earlier = has_identifiers ? scene.subscription.properties : NULL;
        reconnect(&scene,
                  (struct greeting){.has_identifiers = has_identifiers, .session_present = true});
        for (int second = 0; second < 4; second++) {
            struct wire *properties = second < 2 ? earlier : scene.subscription.properties;
            device_send_publish(scene.bridge,
                                (struct wire_message){"down/job", "x", .properties = properties});
            device_expect_message(scene.watcher, "down/job", "x");
            pass_a_quiet_second(scene.bridge);
        }
        send_retained(&scene, "down/door", "open");
        expect_nothing_more(&scene);
        expect_retained(scene.broker, "down/#", "open");
        process_stop(scene.broker);
    }
}

Test(retained_down, live_messages_alone_do_not_put_off_the_clearing)
{
    struct scene scene = start_scene(new_session, NULL);
    pass_on(&scene, "down/door", "open");
    reconnect(&scene, old_session);
    device_send_publish(
        scene.bridge,
        (struct wire_message){"down/job", "x", .properties = scene.subscription.properties});
    device_expect_message(scene.watcher, "down/job", "x");
    pass_a_quiet_second(scene.bridge);
    device_expect_message(scene.watcher, "down/door", "");
    process_stop(scene.broker);
}

Test(retained_down, thousands_of_copies_are_compared_and_cleared)
{
    struct scene scene = start_scene(new_session, NULL);
    for (int i = 0; i < 3000; i++)
        send_retained(&scene, scratch_printf("down/%d", i), "18");
    for (int i = 0; i < 3000; i++)
        device_receive_message(scene.watcher);
    reconnect(&scene, old_session);
    for (int i = 0; i < 2999; i++)
        send_retained(&scene, scratch_printf("down/%d", i), "18");
    await_clearing(&scene, "down/2999");
    expect_nothing_more(&scene);
    process_stop(scene.broker);
}

Test(retained_down, a_change_that_is_too_large_for_us_clears_the_old_copy)
{
    struct scene scene = start_scene(new_session, WORDS("--max-packet-size", "1K"));
    pass_on(&scene, "down/t", "small");
    send_retained(&scene, "down/t", scratch_printf("%02000d", 0));
    device_expect_message(scene.watcher, "down/t", "");
    expect_retained(scene.broker, "down/#", NULL);
    process_stop(scene.broker);
}

/* A local client retains messages until the broker refuses one. */
static void fill_with_retained(const struct process *broker, const char *payload)
{
    struct device *filler = connect_v5(broker, "filler");
    for (int i = 0;; i++) {
        device_send_publish(filler, retained(scratch_printf("filler/%d", i), payload));
        struct wire answer = device_expect(filler, WIRE_PUBACK);
        wire_take_u16(&answer);
        if (wire_left(&answer) > 0 && wire_take_byte(&answer) != 0)
            return;
    }
}

Test(retained_down, a_change_at_qos_0_that_meets_a_limit_clears_the_old_copy)
{
    for (const char *const *limit = WORDS("--max-retained-bytes", "--max-memory"); *limit;
         limit++) {
        /* With one loop, no other can free some memory between the filling and the change. */
        struct scene scene = start_scene(new_session, WORDS(*limit, "4M", "--threads", "1"));
        const char *large = scratch_printf("%030000d", 0);
        pass_on(&scene, "down/t", "small");
        fill_with_retained(scene.broker, scratch_printf("%010000d", 0));
        send_retained(&scene, "down/no_copy", large);
        send_retained(&scene, "down/t", large);
        process_await_log(scene.broker, scratch_printf("\"down/t\" refused: %s", *limit));
        device_expect_message(scene.watcher, "down/t", "");
        device_subscribe(scene.watcher, "down/#", 0); /* a copy would be sent now */
        expect_nothing_more(&scene);
        process_stop(scene.broker);
    }
}

Test(retained_down, version_3_1_1_leaves_no_copy_and_a_replay_arrives_once_for_each_session)
{
    struct scene scene = start_scene(new_session, NULL);
    pass_on(&scene, "down/old", "a copy from before");
    reconnect(&scene, (struct greeting){.speaks_only_3_1_1 = true});
    pass_on(&scene, "down/t", "18");
    await_clearing(&scene, "down/old");
    expect_retained(scene.broker, "down/#", NULL);

    reconnect(&scene, (struct greeting){.speaks_only_3_1_1 = true, .session_present = true});
    send_retained(&scene, "down/t", "18");
    expect_nothing_more(&scene);
    process_stop(scene.broker);
}

/* These topics hold nothing, so only the bridge's own notes about them could use up the memory. */
Test(retained_down, a_replay_of_ever_new_topics_leaves_memory_for_clients)
{
    struct scene scene = start_scene(old_session, WORDS("--max-memory", "4M"));
    device_unsubscribe(scene.watcher, "down/#");
    device_subscribe(scene.watcher, "down/end", 0);
    for (int i = 0; i < 200; i++)
        send_retained(&scene, scratch_printf("down/%030000d", i), "");
    expect_nothing_more(&scene);
    cr_assert_eq(offer(connect_v5(scene.broker, "sensor"), "local", "21"), 0);
    process_stop(scene.broker);
}

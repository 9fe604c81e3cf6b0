/* Back-pressure: what happens when a subscriber's queue is full. */
#include "pressure.h"
#include "sys.h"

#include <stdlib.h>

static struct peer *watch_drops(void)
{
    return subscriber("watcher", "$SYS/clients/dropped", 1);
}

static void expect_drops_reported(struct peer *watcher, const char *client)
{
    const struct received *event = peer_acknowledge(watcher, peer_receive(watcher));
    cr_assert_str_eq(sys_field(event, "client"), client);
    cr_assert_gt(strtol(sys_field(event, "dropped"), NULL, 10), 0);
    process_await_log(broker, client);
}

static void feed_a_slow_reader(const char *const *flags)
{
    enum {
        MESSAGES = 20000
    };
    while (at_levels_4_5(flags)) {
        struct load_client clients[] = {
            publisher(join("writer"), "news", MESSAGES, 1000),
            {.peer = subscriber("slow", "news", 1),
             .expected = MESSAGES,
             .batch_size = 40,
             .pause_ms = 1},
        };
        load_driver_run(clients, 2);
    }
}

Test(pressure, a_slow_reader_gets_all_20000_by_default)
{
    feed_a_slow_reader(NULL);
}

Test(pressure, a_slow_reader_gets_all_20000_through_a_small_queue)
{
    feed_a_slow_reader(WORDS(PATIENT));
}

Test(pressure, many_publishers_are_slowed_for_many_readers_at_qos_1_and_2)
{
    enum {
        WRITERS = CROWD / 2,
        EACH = 300
    };
    while (at_levels_4_5(WORDS(PATIENT))) {
        struct load_client clients[CROWD];
        for (size_t i = 0; i < WRITERS; i++) {
            clients[i] = publisher(join(numbered("writer", i)), "news", EACH, 200);
            clients[i].qos = (uint8_t)(1 + i % 2);
            clients[WRITERS + i] =
                (struct load_client){.peer = subscriber(numbered("slow", i), "news", 2),
                                     .expected = WRITERS * EACH,
                                     .batch_size = 20,
                                     .pause_ms = 1};
        }
        load_driver_run(clients, CROWD);
    }
}

Test(pressure, a_slowed_publisher_waits_for_acknowledgements_but_is_still_heard)
{
    enum {
        MESSAGES = 100
    };
    while (at_each_level(WORDS("--max-queue-bytes", "32768", "--stall-seconds", "120"))) {
        struct load_client clients[] = {
            publisher(join("writer"), "news", MESSAGES, MESSAGES),
            {.peer = subscriber("slow", "news", 1), .expected = MESSAGES},
        };
        load_driver_step(clients, 1);
        load_driver_await_read(&clients[0]);
        cr_assert_lt(clients[0].acknowledged, MESSAGES);

        peer_publish(join("other"), "elsewhere", "not slowed", 1);
        load_driver_run(clients, 2);
    }
}

Test(pressure, a_slowed_publisher_goes_on_when_the_subscriber_leaves)
{
    while (at_each_level(WORDS(PATIENT))) {
        for (size_t i = 0; i < 2; i++) {
            struct peer *slow = i == 0 ? join("slow") : resume("slow");
            peer_subscribe(slow, "news", 1);
            struct load_client writer = publisher(join("writer"), "news", 500, 500);
            for (struct deadline deadline = deadline_start(); slow->messages.count < 40;) {
                cr_assert_gt(deadline_left_ms(deadline), 0);
                load_driver_step(&writer, 1);
                peer_exchange(slow, 0);
            }
            peer_drop(slow);
            load_driver_run(&writer, 1);
        }
    }
}

/* Returns when the broker has read all that the client has sent, answered or not. */
static void await_heard(struct peer *peer)
{
    peer_send(peer, "c0");
    for (const struct received *reply = NULL; !reply || reply->type != WIRE_PINGRESP;)
        cr_assert_not_null(reply = peer_try_reply(peer));
}

/* Sends three times what the reader's queue holds, so that whatever follows is parked. */
static void overfill(struct peer *writer)
{
    for (size_t i = 0; i < 100; i++) {
        const char *text = numbered(repeated("x", SIZE), i);
        peer_send_publish(writer,
                          (struct wire_message){.topic = "news", .payload = text, .qos = 1});
    }
    await_heard(writer);
}

static void take_the_overfill(struct peer *reader)
{
    for (size_t i = 0; i < 100; i++)
        peer_take(reader, "news", numbered(repeated("x", SIZE), i));
}

Test(pressure, parked_messages_are_routed_before_the_will_after_a_reset_or_a_take_over)
{
    const struct wire_message will = {.topic = "news", .payload = "gone", .qos = 1};
    while (at_each_level(WORDS("--max-queue-bytes", "32768", "--stall-seconds", "120"))) {
        struct peer *slow = subscriber("slow", "news", 1);
        for (size_t i = 0; i < 2; i++) {
            struct peer *writer = join_with((struct wire_connect){.id = "writer", .will = will});
            overfill(writer);
            if (i == 0) {
                tcp_reset(writer->fd);
                writer->fd = -1;
            } else {
                join("writer");
            }
            take_the_overfill(slow);
            peer_take(slow, "news", "gone");
        }
    }
}

Test(pressure, a_take_over_hears_out_a_publisher_that_was_no_longer_being_read)
{
    const struct wire_message will = {.topic = "state", .payload = "gone", .qos = 1};
    while (at_levels_4_5(WORDS("--max-queue-bytes", "1024", "--max-parked-bytes", "1024",
                               "--stall-seconds", "120"))) {
        subscriber("slow", "news", 1);
        struct peer *watcher = subscriber("watcher", "state", 1);
        struct peer *writer = join_with((struct wire_connect){.id = "writer", .will = will});
        const struct wire_message news = {"news", repeated("x", SIZE), .qos = 1};
        peer_publish_message(writer, news);
        peer_send_publish(writer, news);
        await_heard(writer);
        for (size_t i = 0; i < 10; i++)
            peer_send_publish(writer, news);
        peer_publish(writer, "state", "last words", 0);
        peer_send(writer, "e0");
        tcp_await_sent(writer->fd);

        peer_publish(join("writer"), "state", "back", 1);
        peer_expect(watcher, "state", "last words");
        peer_take(watcher, "state", "back");
    }
}

/* Version 3 lets a client repeat a PUBLISH when the answer is late, as it is for a slowed one. */
Test(pressure, a_release_does_not_overtake_a_parked_repeat_of_its_publish)
{
    while (on_four_loops(WORDS("--max-queue-bytes", "32768", "--stall-seconds", "120"))) {
        struct peer *slow = subscriber("slow", "news", 1);
        struct peer *watcher = subscriber("watcher", "once", 0);
        struct peer *writer =
            join_with((struct wire_connect){.id = "writer", .level = WIRE_MQTT_311});
        peer_send(writer, "34 <once> 77 77 'only once'");
        peer_expect_reply(writer, WIRE_PUBREC, 0x7777);
        overfill(writer);
        peer_send(writer, "3c <once> 77 77 'only once'");
        peer_send(writer, "62 77 77");
        peer_send(writer, "30 <once> 'the end'");
        await_heard(writer);

        take_the_overfill(slow);
        peer_expect(watcher, "once", "only once");
        peer_expect(watcher, "once", "the end");
    }
}

Test(pressure, a_paused_publishers_keep_alive_is_suspended)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    enum {
        MESSAGES = 1000
    };
    while (on_four_loops(WORDS(PATIENT))) {
        struct load_client clients[] = {
            {0}, {.peer = subscriber("slow", "news", 1), .expected = MESSAGES}};
        clients[0] = publisher(join_with((struct wire_connect){.id = "writer", .keep_alive = 2}),
                               "news", MESSAGES, MESSAGES);
        clients[0].size =
            12 * SIZE; /* in all, more than the 8 MiB that may be under way to a loop */
        for (int elapsed_ms = 0; elapsed_ms < 3600; elapsed_ms += 100) {
            load_driver_step(clients, 1);
            fake_clock_advance(100);
        }
        cr_assert_lt(clients[0].acknowledged, MESSAGES / 2);
        load_driver_run(clients, 2);
    }
}

/* The reader gets the first messages, about a queue of them, and then whatever is new. */
static void expect_oldest_kept(struct peer *reader)
{
    size_t kept = 0;
    for (peer_ping(reader), peer_ping(reader); reader->messages.count > 0; kept++) {
        cr_assert_eq(load_driver_serial(peer_acknowledge(reader, peer_receive(reader))), kept);
        peer_ping(reader);
        peer_ping(reader);
    }
    cr_assert(kept >= QUEUE_MESSAGES * 3 / 4 && kept <= QUEUE_MESSAGES + 32, "%zu", kept);
    peer_publish(join("writer"), "news", "fresh", 1);
    peer_take(reader, "news", "fresh");
}

/* Publishes 1,000 messages to a healthy reader, beside the laggard if that takes any. */
static void publish_past(struct load_client laggard)
{
    struct load_client clients[] = {
        publisher(join("writer"), "news", 1000, 16),
        {.peer = subscriber("healthy", "news", 1), .expected = 1000},
        laggard,
    };
    load_driver_run(clients, laggard.peer ? 3 : 2);
}

Test(pressure, an_offline_session_loses_its_newest_and_holds_up_nobody)
{
    while (at_each_level(WORDS(PATIENT))) {
        struct peer *watcher = watch_drops();
        subscribe_and_leave("offline", "news", 1);
        publish_past((struct load_client){0});
        expect_drops_reported(watcher, "offline");
        expect_oldest_kept(resume("offline"));
    }
}

Test(pressure, every_dropped_message_is_counted_and_announced_at_most_once_a_second)
{
    while (on_four_loops(WORDS(PATIENT, "--sys-interval", "1"))) {
        struct peer *watcher = watch_drops();
        subscribe_and_leave("offline", "news", 1);
        int64_t began = deadline_now_ms();
        publish_past((struct load_client){0});
        sys_await_counter(join("counter"), "publish/messages/dropped", 1000 - QUEUE_MESSAGES - 1,
                          1000 - QUEUE_MESSAGES * 3 / 4);
        peer_ping(watcher);
        cr_assert_leq((int64_t)watcher->messages.count, 1 + (deadline_now_ms() - began) / 1000);
    }
}

Test(pressure, a_stalled_subscriber_holds_up_nobody_for_long_and_recovers)
{
    while (on_four_loops(WORDS(IMPATIENT))) {
        struct peer *watcher = watch_drops();
        struct peer *stalled = subscriber("stalled", "news", 1);
        publish_past((struct load_client){0});
        expect_drops_reported(watcher, "stalled");
        expect_oldest_kept(stalled);
    }
}

/* At its pace the messages would take 500 s, and the test is ended long before. */
Test(pressure, a_trickling_subscriber_counts_as_stalled)
{
    while (on_four_loops(WORDS(IMPATIENT))) {
        struct peer *watcher = watch_drops();
        publish_past((struct load_client){.peer = subscriber("trickling", "news", 1),
                                          .batch_size = 1,
                                          .pause_ms = 500,
                                          .skips = true});
        expect_drops_reported(watcher, "trickling");
    }
}

/* Its socket is busy all the time, but only with the answers to its own publishes. */
Test(pressure, a_subscriber_that_reads_only_its_acknowledgements_counts_as_stalled)
{
    enum {
        BURST = 500
    };
    while (on_four_loops(WORDS(IMPATIENT))) {
        struct peer *talker = subscriber("talker", "news", 1);
        struct load_client writer = publisher(join("writer"), "news", 2 * QUEUE_MESSAGES, 16);
        talker->batching = true;
        for (struct deadline deadline = deadline_start(); writer.acknowledged < writer.total;) {
            deadline_pause(deadline, "the writer to be let go");
            load_driver_step(&writer, 1);
            for (size_t id = 1; id <= BURST; id++)
                peer_send_publish(talker,
                                  (struct wire_message){"chat", .qos = 1, .id = (uint16_t)id});
            for (size_t id = 1; id <= BURST; id++)
                peer_expect_reply(talker, WIRE_PUBACK, (uint16_t)id);
        }
    }
}

/* It acknowledges nothing for several periods, because one message takes it that long to read. */
Test(pressure, a_subscriber_that_is_reading_one_large_message_does_not_count_as_stalled)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    enum {
        GULP = 16 * 1024,
        GULPS = 60
    };
    while (on_four_loops(WORDS(IMPATIENT))) {
        struct peer *reader = join_on(arrive_narrow(), (struct wire_connect){.id = "reader"});
        struct peer *writer = join("writer");
        peer_subscribe(reader, "news", 1);
        peer_publish(writer, "news", repeated("x", 2 * GULP * GULPS), 1);
        peer_send_publish(writer, (struct wire_message){"news", "held", .qos = 1});
        for (size_t i = 0; i < GULPS; i++) {
            tcp_receive(reader->fd, scratch_allocate(GULP), GULP);
            fake_clock_advance(50);
        }
        peer_expect_quiet(writer);
    }
}

/* The crowd overfills its queue so far that it has no room again for more than a period. */
Test(pressure, a_subscriber_that_keeps_a_modest_pace_never_counts_as_stalled)
{
    while (on_four_loops(WORDS(IMPATIENT))) {
        struct load_client clients[CROWD + 1];
        for (size_t i = 0; i < CROWD; i++) {
            clients[i] = publisher(join(numbered("writer", i)), "news", 2, 1);
            clients[i].size = 20 * SIZE;
        }
        clients[CROWD] = (struct load_client){.peer = subscriber("modest", "news", 1),
                                              .expected = 2 * CROWD,
                                              .batch_size = 1,
                                              .pause_ms = 150};
        load_driver_run(clients, CROWD + 1);
    }
}

Test(pressure, qos_0_is_dropped_for_a_full_session_and_slows_nobody)
{
    while (at_levels_4_5(WORDS(PATIENT))) {
        struct peer *watcher = watch_drops();
        struct peer *stalled = join_on(arrive_narrow(), (struct wire_connect){.id = "stalled"});
        peer_subscribe(stalled, "news", 1);
        struct load_client writer = publisher(join("writer"), "news", 1000, 100);
        writer.qos = 0;
        writer.size = 16 * 1024;
        load_driver_run(&writer, 1);
        peer_ping(writer.peer);
        expect_drops_reported(watcher, "stalled");
    }
}

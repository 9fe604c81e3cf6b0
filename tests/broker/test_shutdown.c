/* What SIGTERM means for the clients, and for their messages. */
#include "pressure.h"

#include <signal.h>

Test(shutdown, every_client_is_told_and_the_broker_exits_0)
{
    while (at_each_level(NULL)) {
        struct peer *crowd[CROWD];
        for (size_t i = 0; i < CROWD; i++)
            crowd[i] = resume(numbered("sensor", i));
        struct peer *silent = arrive(level);
        process_signal(broker, SIGTERM);
        for (size_t i = 0; i < CROWD; i++)
            peer_expect_closed(crowd[i], 0x8b);
        cr_assert_null(peer_try_reply(silent));
        peer_drop(silent);
        process_expect_success(broker);
    }
}

Test(shutdown, a_server_reference_sends_clients_elsewhere)
{
    while (at_level_5(WORDS("--server-reference", "spare.example:1883"))) {
        struct peer *sensor = join("sensor");
        struct peer *tiny = join_asking("tiny", "maximum-packet-size=16");
        process_signal(broker, SIGINT);
        cr_assert_str_eq(
            notation_find(peer_expect_closed(sensor, 0x9c)->properties, "server-reference"),
            "spare.example:1883");
        peer_expect_closed(tiny, 0x9c);
        process_expect_success(broker);
    }
}

Test(shutdown, a_will_reaches_a_session_that_is_still_connected)
{
    while (at_level_5(NULL)) {
        struct peer *crowd[CROWD];
        for (size_t i = 0; i < CROWD; i++) {
            crowd[i] = join_with(
                (struct wire_connect){.id = numbered("sensor", i), .will = {.topic = "will"}});
            peer_subscribe(crowd[i], "will", 0);
        }
        process_signal(broker, SIGTERM);
        size_t wills = 0;
        for (size_t i = 0; i < CROWD; i++) {
            peer_expect_closed(crowd[i], 0x8b);
            wills += crowd[i]->messages.count;
        }
        cr_assert_gt(wills, 0);
        process_expect_success(broker);
    }
}

/* Leaves a reader with more waiting for it than the kernel's buffers hold. */
static struct peer *reader_with_queue(size_t messages)
{
    struct peer *reader = join_on(arrive_narrow(), (struct wire_connect){.id = "reader"});
    peer_subscribe(reader, "news", 0);
    struct load_client writer = {
        .peer = join("writer"), .topic = "news", .qos = 1, .total = messages, .size = 64 * 1024};
    load_driver_run(&writer, 1);
    peer_drop(writer.peer);
    return reader;
}

Test(shutdown, what_was_acknowledged_is_flushed_first)
{
    while (at_levels_4_5(WORDS("--shutdown-seconds", "60"))) {
        struct peer *reader = reader_with_queue(100);
        process_signal(broker, SIGTERM);
        for (size_t i = 0; i < 100; i++)
            cr_assert_eq(load_driver_serial(peer_receive(reader)), i);
        peer_expect_closed(reader, 0x8b);
        process_expect_success(broker);
    }
}

Test(shutdown, a_client_that_does_not_read_delays_it_only_until_the_deadline)
{
    while (on_four_loops(WORDS("--shutdown-seconds", "1"))) {
        reader_with_queue(100);
        process_stop(broker);
    }
}

static void send_at_qos_2(struct peer *writer, uint16_t id, bool dup)
{
    peer_send_publish(writer, (struct wire_message){"news", "x", .qos = 2, .id = id, .dup = dup});
}

/* Were the reader closed first, its full queue would drop what the writers have parked, and their
 * repeats would then be taken for copies of a message that it has. */
Test(shutdown, a_slow_subscriber_loses_nothing_that_it_was_holding_back)
{
    const char *const *stored = WORDS("--data-dir", scratch_folder());
    while (on_four_loops(process_join_words(WORDS(PATIENT, "--shutdown-seconds", "0"), stored))) {
        const char *filler = repeated("x", 2 * QUEUE_MESSAGES * SIZE);
        peer_subscribe(resume("reader"), "news", 1);
        peer_publish(join("filler"), "news", filler, 1);
        for (size_t i = 0; i < CROWD; i++) {
            struct peer *writer = resume(numbered("writer", i));
            for (uint16_t id = 1; id <= 2; id++) { /* the first is held, the second parked */
                send_at_qos_2(writer, id, false);
                peer_ping(writer);
            }
        }
        process_stop(broker);

        broker = stage_start(9, stored);
        for (size_t i = 0; i < CROWD; i++) {
            struct peer *writer = resume(numbered("writer", i));
            for (uint16_t id = 1; id <= 2; id++) {
                send_at_qos_2(writer, id, true);
                peer_expect_reply(writer, WIRE_PUBREC, id);
            }
        }
        peer_publish(join("filler"), "news", "the end", 1);
        struct peer *reader = resume("reader");
        peer_take(reader, "news", filler);
        for (size_t i = 0; i < 2 * CROWD; i++)
            peer_take(reader, "news", "x");
        peer_take(reader, "news", "the end");
    }
}

/* The promises of order, which hold across loops and reconnections. */
#include "load_driver.h"

Test(order, each_publishers_messages_reach_each_subscriber_in_order)
{
    enum {
        EACH = 200
    };
    while (at_level_5(NULL)) {
        struct load_client clients[CROWD];
        for (size_t i = 0; i < CROWD; i++) {
            struct peer *peer = join_with(
                (struct wire_connect){.id = numbered("peer", i), .level = WIRE_MQTT_31 + i % 3});
            peer_subscribe(peer, "chat/+", (uint8_t)(i / 4));
            clients[i] = (struct load_client){.peer = peer,
                                              .topic = numbered("chat/", i),
                                              .qos = (uint8_t)(i / 2 % 3),
                                              .total = EACH,
                                              .expected = CROWD * EACH};
        }
        load_driver_run(clients, CROWD);
    }
}

/* The subscribers differ from one message to the next, and so do the loops to wait for. */
Test(order, acknowledgements_come_in_the_order_of_the_publishes)
{
    enum {
        MESSAGES = 500
    };
    while (at_each_level(NULL)) {
        for (size_t i = 0; i < CROWD; i++)
            subscriber(numbered("reader", i), numbered("", i), 0);
        for (uint8_t qos = 1; qos <= 2; qos++) {
            struct peer *writer = join("writer");
            writer->batching = true;
            for (size_t i = 0; i < MESSAGES; i++)
                peer_send_publish(writer,
                                  (struct wire_message){.topic = numbered("", i % 17), .qos = qos});
            for (size_t id = 1; id <= MESSAGES; id++)
                peer_expect_reply(writer, qos == 1 ? WIRE_PUBACK : WIRE_PUBREC, (uint16_t)id);
        }
    }
}

Test(order, after_a_suback_every_loop_sees_the_subscription)
{
    while (on_four_loops(NULL)) {
        struct peer *crowd[CROWD];
        for (size_t i = 0; i < CROWD; i++)
            crowd[i] = join(numbered("peer", i));
        for (size_t i = 0; i < 2 * CROWD * CROWD; i++) {
            struct peer *reader = crowd[i % CROWD];
            const char *topic = numbered("fresh/", i);
            peer_subscribe(reader, i % 2 ? topic : scratch_printf("$share/g/%s", topic), 0);
            peer_publish(crowd[i / CROWD % CROWD], topic, "hello", 0);
            peer_expect(reader, topic, "hello");
        }
    }
}

Test(order, an_acknowledged_message_is_ahead_of_every_later_one)
{
    enum {
        MESSAGES = 200
    };
    while (on_four_loops(NULL)) {
        struct peer *crowd[CROWD];
        for (size_t i = 0; i < CROWD; i++)
            crowd[i] = subscriber(numbered("peer", i), "baton", 0);
        for (size_t n = 0; n < MESSAGES; n++)
            peer_publish(crowd[n % CROWD], "baton", numbered("", n), 1);
        for (size_t i = 0; i < CROWD; i++) {
            for (size_t n = 0; n < MESSAGES; n++)
                peer_expect(crowd[i], "baton", numbered("", n));
        }
    }
}

Test(order, resent_then_queued_then_live)
{
    while (at_each_level(WORDS("--max-inflight", "5"))) {
        struct peer *reader = resume("reader");
        peer_subscribe(reader, "news", 1);
        struct peer *writer = join("writer");
        for (size_t i = 0; i < 30; i++) {
            if (i == 10)
                peer_hang_up(reader);
            if (i == 20)
                reader = resume("reader");
            peer_publish(writer, "news", numbered("", i), 1);
        }
        for (size_t i = 0; i < 30; i++)
            cr_assert_eq(peer_take(reader, "news", numbered("", i))->dup, i < 5);
    }
}

Test(order, a_subscriber_that_keeps_reconnecting_under_load_misses_nothing)
{
    enum {
        WRITERS = 4,
        EACH = 2000
    };
    while (at_levels_4_5(WORDS("--max-inflight", "50"))) {
        subscribe_and_leave("reader", "news", 1);
        struct load_client clients[WRITERS + 1];
        for (size_t i = 0; i < WRITERS; i++)
            clients[i] = (struct load_client){.peer = join(numbered("writer", i)),
                                              .topic = "news",
                                              .qos = 1,
                                              .total = EACH,
                                              .window = 10};
        struct load_client *reader = &clients[WRITERS];
        *reader = (struct load_client){.peer = resume("reader")};

        struct random random = random_seeded(1);
        while (reader->received < WRITERS * EACH) {
            size_t goal = reader->received + random_between(&random, 1, 300);
            for (struct deadline deadline = deadline_start();
                 reader->received < goal && reader->received < WRITERS * EACH;) {
                cr_assert_gt(deadline_left_ms(deadline), 0, "stuck at %zu", reader->received);
                load_driver_step(clients, WRITERS + 1);
            }
            if (random_below(&random, 2))
                peer_drop(reader->peer);
            reader->peer = resume("reader");
        }
    }
}

Test(order, a_publisher_that_keeps_reconnecting_stays_in_order)
{
    while (at_each_level(NULL)) {
        struct peer *readers[CROWD];
        for (size_t i = 0; i < CROWD; i++)
            readers[i] = subscriber(numbered("reader", i), "news", 0);
        for (size_t n = 0; n < 100; n += 5) {
            struct peer *writer = join("writer");
            for (size_t i = n; i < n + 5; i++)
                peer_publish(writer, "news", numbered("", i), 0);
            tcp_await_sent(writer->fd);
        }
        for (size_t i = 0; i < CROWD; i++) {
            for (size_t n = 0; n < 100; n++)
                peer_expect(readers[i], "news", numbered("", n));
        }
    }
}

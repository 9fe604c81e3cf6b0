/* The three qualities of service, in both directions and across reconnections. */
#include "load_driver.h"

#include <string.h>

Test(qos, every_version_reaches_every_version_at_the_lower_qos)
{
    while (at_each_level(NULL)) {
        struct peer *readers[9];
        for (uint8_t i = 0; i < 9; i++) {
            readers[i] = join_with(
                (struct wire_connect){.id = numbered("reader", i), .level = WIRE_MQTT_31 + i / 3});
            peer_subscribe(readers[i], "news", i % 3);
        }
        struct peer *writer = join("writer");
        for (uint8_t qos = 0; qos <= 2; qos++) {
            peer_publish(writer, "news", "hello", qos);
            for (uint8_t i = 0; i < 9; i++) {
                const struct received *message = peer_take(readers[i], "news", "hello");
                cr_assert_eq(message->qos, qos < i % 3 ? qos : i % 3);
                cr_assert_not(message->dup || message->retain);
            }
        }
        peer_expect_quiet(writer);
    }
}

Test(qos, a_publish_that_nobody_wants_is_a_success)
{
    while (at_each_level(NULL)) {
        struct peer *writer = join("writer");
        for (uint8_t qos = 1; qos <= 2; qos++) {
            struct wire_message message = {.topic = "void", .qos = qos, .id = UINT16_MAX};
            cr_assert_eq(peer_try_publish(writer, message), 0);
        }
    }
}

Test(qos, payloads_of_every_length_form_arrive_intact)
{
    const size_t edges[] = {8, 128, 16384, 2097152};
    const uint8_t *noise = random_bytes(1, 2097152);
    while (at_levels_4_5(NULL)) {
        struct peer *reader = subscriber("reader", "t", 1);
        struct peer *writer = join("writer");
        for (size_t i = 0; i < sizeof edges / sizeof edges[0]; i++) {
            for (size_t length = edges[i] - 7; length <= edges[i] - 4; length++) {
                peer_publish_message(
                    writer, (struct wire_message){
                                .topic = "t", .payload = noise, .length = length, .qos = 1});
                const struct received *message = peer_acknowledge(reader, peer_receive(reader));
                cr_assert(message->length == length && !memcmp(message->payload, noise, length));
            }
        }
    }
}

Test(qos, an_acknowledged_id_carries_a_new_message_and_dup_is_not_passed_on)
{
    while (at_each_level(NULL)) {
        struct peer *reader = subscriber("reader", "news", 2);
        struct peer *writer = join("writer");
        for (uint8_t i = 0; i < 4; i++) {
            peer_publish_message(writer, (struct wire_message){.topic = "news",
                                                               .payload = numbered("", i),
                                                               .qos = 1 + i / 2,
                                                               .id = 7,
                                                               .dup = true});
            cr_assert_not(peer_take(reader, "news", numbered("", i))->dup);
        }
    }
}

Test(qos, a_repeated_qos_2_publish_is_delivered_once_even_after_a_reconnect)
{
    while (at_each_level(NULL)) {
        struct peer *reader = subscriber("reader", "news", 2);
        struct peer *writer = resume("writer");
        writer->batching = true;
        peer_send(writer, "34 <news> 00 07 [] 'once'");
        peer_send(writer, "3c <news> 00 07 [] 'once'");
        peer_expect_reply(writer, WIRE_PUBREC, 7);
        peer_expect_reply(writer, WIRE_PUBREC, 7);

        writer = resume("writer");
        peer_send(writer, "3c <news> 00 07 [] 'once'");
        cr_assert_eq(peer_expect_reply(writer, WIRE_PUBREC, 7)->code, 0);
        peer_send(writer, "62 00 07");
        cr_assert_eq(peer_expect_reply(writer, WIRE_PUBCOMP, 7)->code, 0);
        peer_take(reader, "news", "once");
        peer_expect_quiet(reader);
    }
}

Test(qos, a_clean_start_forgets_unreleased_ids)
{
    while (at_each_level(NULL)) {
        struct peer *reader = subscriber("reader", "news", 0);
        for (size_t i = 0; i < 2; i++) {
            struct peer *writer = i == 0 ? resume("writer") : join("writer");
            peer_send(writer, scratch_printf("34 <news> 00 07 [] '%zu'", i));
            peer_expect_reply(writer, WIRE_PUBREC, 7);
            peer_expect(reader, "news", numbered("", i));
        }
    }
}

Test(qos, a_refused_qos_2_publish_frees_its_id)
{
    while (at_level_5(NULL)) {
        struct peer *reader = subscriber("reader", "news", 2);
        struct peer *writer = join("writer");
        struct wire_message message = {.topic = "$SYS/mine", .payload = "new", .qos = 2, .id = 7};
        cr_assert_eq(peer_try_publish(writer, message), 0x87);
        message.topic = "news";
        peer_publish_message(writer, message);
        peer_take(reader, "news", "new");
    }
}

Test(qos, a_release_of_an_unknown_id_is_completed)
{
    while (at_each_level(NULL)) {
        struct peer *writer = join("writer");
        peer_send(writer, "62 12 34");
        cr_assert_eq(peer_expect_reply(writer, WIRE_PUBCOMP, 0x1234)->code,
                     level == WIRE_MQTT_5 ? 0x92 : 0);
    }
}

Test(qos, acknowledgements_may_carry_a_reason_and_properties)
{
    while (at_level_5(NULL)) {
        struct peer *reader = resume("reader");
        peer_subscribe(reader, "news", 2);
        peer_publish(reader, "news", "one", 1);
        peer_publish(reader, "news", "two", 2);
        uint16_t one = peer_expect(reader, "news", "one")->id;
        uint16_t two = peer_expect(reader, "news", "two")->id;
        peer_send(reader, scratch_printf("40 %04x 10 [reason-string=fine user=a:b]", one));
        peer_send(reader, scratch_printf("50 %04x 00 []", two));
        peer_expect_reply(reader, WIRE_PUBREL, two);
        peer_send(reader, scratch_printf("70 %04x 00 [user=a:b]", two));
        peer_disconnect(reader);
        peer_expect_quiet(resume("reader"));
    }
}

Test(qos, unacknowledged_messages_are_resent_with_dup_and_their_ids)
{
    while (at_each_level(NULL)) {
        struct peer *reader = resume("reader");
        peer_subscribe(reader, "news", 2);
        struct peer *writer = join("writer");
        const struct received *first[6];
        for (uint8_t i = 0; i < 6; i++) {
            peer_publish(writer, "news", numbered("", i), 1 + i % 2);
            first[i] = peer_expect(reader, "news", numbered("", i));
        }
        peer_acknowledge(reader, first[0]);
        peer_acknowledge(reader, first[1]);
        peer_hang_up(reader);

        reader = resume("reader");
        for (size_t i = 2; i < 6; i++) {
            const struct received *again = peer_take(reader, "news", numbered("", i));
            cr_assert(again->dup && again->id == first[i]->id && again->qos == first[i]->qos);
        }
        peer_disconnect(reader);
        peer_expect_quiet(resume("reader"));
    }
}

Test(qos, after_a_pubrec_the_release_is_resent_and_not_the_message)
{
    while (at_each_level(NULL)) {
        struct peer *reader = resume("reader");
        peer_subscribe(reader, "news", 2);
        uint16_t ids[3];
        for (size_t i = 0; i < 3; i++) {
            peer_publish(reader, "news", "hello", 2);
            ids[i] = peer_receive(reader)->id;
            peer_send_ack(reader, WIRE_PUBREC, ids[i], 0);
            peer_expect_reply(reader, WIRE_PUBREL, ids[i]);
        }

        reader = resume("reader");
        for (size_t i = 0; i < 3; i++) {
            peer_expect_reply(reader, WIRE_PUBREL, ids[i]);
            peer_send_ack(reader, WIRE_PUBCOMP, ids[i], 0);
        }
        peer_expect_quiet(reader);
        peer_expect_quiet(resume("reader"));
    }
}

Test(qos, a_message_that_the_client_refuses_is_finished)
{
    while (at_level_5(NULL)) {
        struct peer *reader = join_asking("reader", "session-expiry=600 receive-maximum=1");
        peer_subscribe(reader, "news", 2);
        peer_publish(reader, "news", "two", 2);
        peer_publish(reader, "news", "one", 1);
        peer_send_ack(reader, WIRE_PUBREC, peer_expect(reader, "news", "two")->id, 0x80);
        peer_send_ack(reader, WIRE_PUBACK, peer_expect(reader, "news", "one")->id, 0x80);
        peer_expect_quiet(reader);
        peer_expect_quiet(resume("reader"));
    }
}

Test(qos, a_stray_acknowledgement_finishes_nothing)
{
    while (at_each_level(NULL)) {
        struct peer *reader = resume("reader");
        peer_subscribe(reader, "news", 2);
        peer_publish(reader, "news", "kept", 2);
        uint16_t id = peer_expect(reader, "news", "kept")->id;
        peer_send_ack(reader, WIRE_PUBACK, id ^ 0x4000, 0);
        peer_send_ack(reader, WIRE_PUBCOMP, id ^ 0x4000, 0);
        peer_hang_up(reader);
        cr_assert_eq(peer_take(resume("reader"), "news", "kept")->id, id);
    }
}

/* Once every other id has been used, the broker may pass over the held one or wait for it. The
 * audit fails the test if it uses it. */
Test(qos, packet_ids_wrap_around_one_that_is_still_in_use)
{
    enum {
        MESSAGES = 70000
    };
    while (at_levels_4_5(NULL)) {
        struct peer *reader = subscriber("reader", "news", 2);
        peer_publish(reader, "news", "held", 2);
        const struct received *held = peer_expect(reader, "news", "held");

        struct load_client clients[] = {
            {.peer = join("writer"), .topic = "news", .qos = 1, .total = MESSAGES},
            {.peer = reader, .expected = UINT16_MAX - 1},
        };
        load_driver_run(clients, 2);
        peer_ping(reader);
        peer_send_ack(reader, WIRE_PUBREC, held->id, 0);
        clients[1].expected = MESSAGES;
        load_driver_run(clients, 2);
    }
}

/* The handshake: who is accepted, what the CONNACK says, and who is turned away. */
#include "fixture.h"

Test(connect, the_connack_states_the_brokers_limits)
{
    while (at_level_5(NULL)) {
        expect_properties(
            join("sensor")->connack,
            "receive-maximum=1024 topic-alias-maximum=64 maximum-packet-size=16777216");
    }
}

Test(connect, every_optional_field_is_accepted)
{
    while (at_each_level(NULL)) {
        struct peer *watcher = subscriber("watcher", "will", 0);
        peer_drop(join_with((struct wire_connect){
            .id = "sensor",
            .keep_alive = UINT16_MAX,
            .user = "ann",
            .password = "\xff\xfe is binary",
            .will = {.topic = "will", .payload = "gone"},
            .properties = notation_properties(
                "session-expiry=4294967295 receive-maximum=65535 maximum-packet-size=4294967295 "
                "topic-alias-maximum=65535 request-response=1 request-problem=1 user=a:b user=a:b"),
        }));
        peer_expect(watcher, "will", "gone");
    }
}

Test(connect, the_first_packet_must_be_a_connect)
{
    const char *const packets[] = {"c0", "30 <a> [] 'x'", "82 00 01 [] <a> 00", "e0", "20 00 00"};
    while (at_levels_4_5(NULL)) {
        for (size_t i = 0; i < sizeof packets / sizeof packets[0]; i++) {
            struct peer *stranger = arrive(level);
            peer_send(stranger, packets[i]);
            expect_rejected(stranger, "81 82", packets[i]);
        }
    }
}

Test(connect, a_second_connect_closes_the_connection)
{
    while (at_each_level(NULL)) {
        struct peer *sensor = join("sensor");
        peer_send(sensor, level == WIRE_MQTT_31
                              ? "10 <MQIsdp> 03 02 00 00 <sensor>"
                              : scratch_printf("10 <MQTT> %02x 02 00 00 [] <sensor>", level));
        peer_expect_closed(sensor, 0x82);
    }
}

Test(connect, an_unknown_protocol_level_is_refused_in_the_form_of_version_3)
{
    const char *const connects[] = {"10 <MQTT> 02 02 00 00 <a>", "10 <MQTT> 06 02 00 00 00 <a>",
                                    "10 <MQIsdp> 04 02 00 00 <a>"};
    while (on_four_loops(NULL)) {
        for (size_t i = 0; i < sizeof connects / sizeof connects[0]; i++) {
            struct peer *stranger = arrive(WIRE_MQTT_311);
            peer_send(stranger, connects[i]);
            cr_assert_eq(peer_await_connack(stranger)->code, 0x01, "%s", connects[i]);
            peer_expect_closed(stranger, 0);
        }
    }
}

Test(connect, another_protocols_name_is_not_served)
{
    while (on_four_loops(NULL)) {
        struct peer *stranger = arrive(WIRE_MQTT_311);
        peer_send(stranger, "10 <AMQP> 04 02 00 00 <a>");
        const struct received *reply = peer_try_reply(stranger);
        cr_assert(!reply || reply->code == 0x01);
        peer_expect_closed(stranger, 0);
    }
}

Test(connect, only_version_5_may_send_a_password_without_a_user)
{
    while (at_levels_4_5(NULL)) {
        struct peer *sensor = arrive(level);
        peer_send_connect(sensor, (struct wire_connect){.id = "sensor", .password = "token"});
        if (level == WIRE_MQTT_5)
            cr_assert_eq(peer_await_connack(sensor)->code, 0);
        else
            peer_expect_closed(sensor, 0);
    }
}

Test(connect, version_3_1_may_announce_credentials_and_leave_them_out)
{
    while (on_four_loops(NULL)) {
        struct peer *old = arrive(WIRE_MQTT_31);
        peer_send(old, "10 <MQIsdp> 03 c2 00 00 <old>");
        cr_assert_eq(peer_await_connack(old)->code, 0);
    }
}

Test(connect, an_empty_user_name_is_none)
{
    const char *passwords = scratch_file("");
    while (at_each_level(WORDS("--password-file", passwords, "--allow-anonymous"))) {
        join_with((struct wire_connect){.id = "blank", .user = ""});
        join_with((struct wire_connect){.id = "blanks", .user = "", .password = ""});
    }
}

Test(connect, the_log_names_a_client_that_speaks_tls)
{
    while (on_four_loops(NULL)) {
        const int client = tcp_connect(broker->port);
        tcp_send(client, "\x16\x03\x01\x02\x00\x01\x00\x01\xfc", 9);
        tcp_expect_closed(client);
        process_await_log(broker, "speaks TLS");
    }
}

Test(connect, each_client_id_names_a_session_of_its_own)
{
    const char *const ids[] = {"a",
                               "A",
                               "a ",
                               "0123456789abcdefghijklm",
                               "nopqrstuvwxyzABCDEFGHIJ",
                               "KLMNOPQRSTUVWXYZ",
                               "温度/+#",
                               "\xef\xbb\xbf\x61",
                               repeated("x", 65535)};
    enum {
        COUNT = sizeof ids / sizeof ids[0]
    };
    while (at_each_level(NULL)) {
        struct peer *peers[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            peers[i] = resume(ids[i]);
        for (size_t i = 0; i < COUNT; i++) {
            cr_assert_not(peers[i]->connack->session_present);
            peer_ping(peers[i]);
        }
    }
}

Test(connect, clients_without_an_id_do_not_take_each_other_over)
{
    while (at_levels_4_5(NULL)) {
        struct peer *peers[CROWD];
        for (size_t i = 0; i < CROWD; i++)
            peers[i] = subscriber("", "news", 0);
        peer_publish(peers[0], "news", "hello", 0);
        for (size_t i = 0; i < CROWD; i++)
            peer_expect(peers[i], "news", "hello");
    }
}

Test(connect, an_assigned_id_resumes_its_session)
{
    while (at_level_5(NULL)) {
        for (size_t i = 0; i < CROWD; i++) {
            struct peer *first = resume("");
            const char *id = notation_find(first->connack->properties, "assigned-client-id");
            cr_assert(id && id[0] && !first->connack->session_present);

            const struct received *connack = resume(id)->connack;
            cr_assert(connack->session_present);
            cr_assert_null(notation_find(connack->properties, "assigned-client-id"));
            peer_expect_closed(first, 0x8e);
        }
    }
}

Test(connect, version_3_needs_an_id_to_keep_a_session)
{
    while (on_four_loops(NULL)) {
        for (enum wire_level old = WIRE_MQTT_31; old <= WIRE_MQTT_311; old++) {
            struct peer *sensor = arrive(old);
            peer_send_connect(sensor, lasting(""));
            cr_assert_eq(peer_await_connack(sensor)->code, 0x02);
            peer_expect_closed(sensor, 0);
        }
    }
}

Test(connect, an_authentication_method_is_refused_and_leaves_the_session_alone)
{
    while (at_level_5(NULL)) {
        struct peer *owner = resume("sensor");
        struct peer *stranger = arrive(level);
        const struct wire *method = notation_properties("auth-method=SCRAM-SHA-1 auth-data=%00%01");
        peer_send_connect(stranger, (struct wire_connect){.id = "sensor", .properties = method});
        cr_assert_eq(peer_await_connack(stranger)->code, 0x8c);
        peer_expect_closed(stranger, 0);
        peer_ping(owner);
    }
}

Test(connect, nothing_that_follows_a_refused_connect_is_acted_on)
{
    while (at_levels_4_5(NULL)) {
        struct peer *watcher = subscriber("watcher", "#", 1);
        struct peer *stranger = arrive(level);
        stranger->batching = true;
        peer_send_connect(stranger, (struct wire_connect){
                                        .keep_session = true,
                                        .will = {.topic = "will", .payload = "gone"},
                                        .properties = notation_properties("auth-method=other"),
                                    });
        peer_send(stranger, "33 <smuggled> 00 01 [] 'x'");
        cr_assert_neq(peer_await_connack(stranger)->code, 0);
        peer_expect_closed(stranger, 0);

        peer_publish(watcher, "last", "word", 1);
        peer_take(watcher, "last", "word");
        peer_expect_quiet(subscriber("late", "#", 1));
    }
}

/* A connection may move to its session's loop after the CONNECT, with these bytes already read. */
Test(connect, packets_sent_before_the_connack_are_served_in_order)
{
    while (at_each_level(NULL)) {
        for (size_t i = 0; i < CROWD; i++) {
            const char *name = numbered("eager", i);
            struct peer *eager = arrive(level);
            eager->batching = true;
            peer_send_connect(eager, (struct wire_connect){.id = name});
            peer_send(eager, scratch_printf("82 00 07 [] <%s> 00", name));
            for (size_t n = 0; n < 100; n++)
                peer_publish(eager, name, numbered("", n), 0);

            peer_await_connack(eager);
            peer_expect_reply(eager, WIRE_SUBACK, 7);
            for (size_t n = 0; n < 100; n++)
                peer_expect(eager, name, numbered("", n));
        }
    }
}

Test(connect, a_client_that_says_everything_and_closes_is_heard)
{
    while (at_each_level(NULL)) {
        struct peer *watcher = subscriber("watcher", "#", 0);
        for (size_t i = 0; i < CROWD; i++) {
            struct peer *brief = arrive(level);
            peer_send_connect(brief, (struct wire_connect){.id = numbered("brief", i),
                                                           .will = {.topic = "will"}});
            peer_send(brief, "32 <reading> 00 01 [] '21'");
            peer_send(brief, "e0");
            peer_drop(brief);
            peer_expect(watcher, "reading", "21");
        }
        peer_expect_quiet(watcher);
    }
}

Test(connect, a_half_closed_client_gets_all_its_answers)
{
    while (at_each_level(NULL)) {
        for (size_t i = 0; i < CROWD; i++) {
            subscriber(numbered("watcher", i), "#", 0);
            struct peer *brief = arrive(level);
            peer_send_connect(brief, (struct wire_connect){.id = numbered("brief", i)});
            peer_send(brief, "82 00 01 [] <other> 00");
            peer_send(brief, "32 <reading> 00 02 [] '21'");
            tcp_half_close(brief->fd);

            peer_await_connack(brief);
            peer_expect_reply(brief, WIRE_SUBACK, 1);
            peer_expect_reply(brief, WIRE_PUBACK, 2);
            cr_assert_null(peer_try_reply(brief));
        }
    }
}

/* A packet that breaks a rule closes its own connection, with the reason, and harms nobody else. */
#include "bad_packets.h"
#include "fixture.h"

static void expect_all_rejected(const struct bad_packet *list)
{
    while (at_levels_4_5(NULL)) {
        struct peer *bystander = subscriber("bystander", "#", 0);
        for (const struct bad_packet *bad = list; bad->notation; bad++) {
            if (bad->only && bad->only != level)
                continue;
            struct peer *culprit = list == bad_connects ? arrive(level) : join("culprit");
            const char *packet =
                culprit->connack ? bad->notation : bad_connect_notation(bad, level);
            culprit->batching = true;
            peer_send(culprit, packet);
            peer_send(culprit, "32 <too/late> 00 09 []");
            expect_rejected(culprit, bad->codes, packet);
        }
        peer_expect_quiet(bystander);
    }
}

Test(malformed, connects)
{
    expect_all_rejected(bad_connects);
}

Test(malformed, types_flags_and_lengths)
{
    expect_all_rejected(bad_headers);
}

Test(malformed, strings)
{
    expect_all_rejected(bad_strings);
}

Test(malformed, publishes)
{
    expect_all_rejected(bad_publishes);
}

Test(malformed, subscribes_and_unsubscribes)
{
    expect_all_rejected(bad_subscribes);
}

Test(malformed, properties)
{
    expect_all_rejected(bad_properties);
}

Test(malformed, a_remaining_length_of_five_bytes)
{
    while (at_each_level(NULL)) {
        struct peer *culprit = join("culprit");
        tcp_send(culprit->fd, "\x30\x80\x80\x80\x80\x01", 6);
        peer_expect_closed(culprit, 0x81);
    }
}

Test(malformed, a_padded_remaining_length)
{
    while (at_level_5(NULL)) {
        struct peer *culprit = join("culprit");
        tcp_send(culprit->fd, "\xc0\x80\x00", 3);
        peer_expect_closed(culprit, 0x81);
    }
}

/* MQTT 3.1 sets DUP on these when it sends them again; 3.1.1 took that back. */
Test(malformed, version_3_1_may_mark_any_resent_request_as_dup)
{
    while (on_four_loops(NULL)) {
        struct peer *old = join_with((struct wire_connect){.id = "old", .level = WIRE_MQTT_31});
        peer_send(old, "8a 00 01 <a> 00");
        peer_expect_reply(old, WIRE_SUBACK, 1);
        peer_send(old, "aa 00 02 <a>");
        peer_expect_reply(old, WIRE_UNSUBACK, 2);
        peer_send(old, "6a 00 03");
        peer_expect_reply(old, WIRE_PUBCOMP, 3);
    }
}

Test(malformed, version_3_1_may_send_a_pubrel_with_any_flags)
{
    while (on_four_loops(NULL)) {
        struct peer *old = join_with((struct wire_connect){.id = "old", .level = WIRE_MQTT_31});
        peer_send(old, "60 00 03");
        peer_expect_reply(old, WIRE_PUBCOMP, 3);
    }
}

Test(malformed, the_log_names_the_client_and_the_rule)
{
    while (at_levels_4_5(NULL)) {
        peer_send(join("culprit"), "30 <a/+> []");
        process_await_log(broker, "wildcard");
        cr_assert_geq(process_count_log(broker, "culprit"), 1);
    }
}

/* The small MQTT's rules and routing, and echo, with time under the test's control. */
#include "guest.h"
#include "support/clock.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

static struct protocol protocol;
static struct guest alice;
static struct guest bob;

static void connect_both(void)
{
    protocol = guest_protocol(true);
    guest_connect(&alice, &protocol, (struct wire_connect){.id = "alice", .keep_alive = 10});
    guest_connect(&bob, &protocol, (struct wire_connect){.id = "bob"});
}

/* Whatever a test did, the router must end up empty. */
static void close_both(void)
{
    guest_close(&alice);
    guest_close(&bob);
    cr_assert(!protocol.router.ids && !protocol.router.topics && !protocol.router.wildcards);
}

TestSuite(session, .init = connect_both);

Test(session, only_a_whole_packet_moves_the_deadline_to_one_and_a_half_keep_alives)
{
    cr_assert_eq(conversation_deadline(&bob.conversation), NEVER);
    cr_assert_null(guest_send_hex(&alice, "c0", 4000));
    cr_assert_eq(conversation_deadline(&alice.conversation), 15000);
    cr_assert_null(guest_send_hex(&alice, "00", 5000));
    cr_assert_eq(conversation_deadline(&alice.conversation), 20000);
    close_both();
}

Test(session, connect_must_come_first_and_within_ten_seconds)
{
    struct guest newcomer;
    guest_open(&newcomer, &protocol);
    cr_assert_eq(conversation_deadline(&newcomer.conversation), 10000);
    cr_assert(strstr(guest_send_hex(&newcomer, "c0 00", 0), "MQTT-3.1.0-1"));
    cr_assert(conversation_has_ended(&newcomer.conversation));
    close_both();
}

Test(session, version_5_is_refused_and_pointed_to_stage_09)
{
    struct guest newcomer;
    guest_open(&newcomer, &protocol);
    cr_assert(
        strstr(guest_send_hex(&newcomer, "10 0d 00 04 'MQTT' 05 02 00 00 00 00 00", 0), "09"));
    guest_expect_hex(&newcomer, "20 02 00 01");
    close_both();
}

Test(session, nothing_after_disconnect_is_acted_on)
{
    guest_subscribe(&bob, "t");
    cr_assert_null(guest_send_hex(&alice, "e0 00 30 03 00 01 't'", 0));
    cr_assert(!conversation_wants_input(&alice.conversation, 0));
    guest_expect_hex(&bob, "");
    close_both();
}

Test(session, a_repeated_qos_2_message_is_routed_again_only_after_its_release)
{
    guest_subscribe(&bob, "t");
    cr_assert_null(guest_send_hex(&alice, "34 05 00 01 't' ff ff 3c 05 00 01 't' ff ff", 0));
    guest_expect_hex(&alice, "50 02 ff ff 50 02 ff ff");
    guest_expect_hex(&bob, "30 03 00 01 't'");
    cr_assert_null(guest_send_hex(&alice, "62 02 ff ff 34 05 00 01 't' ff ff", 0));
    guest_expect_hex(&alice, "70 02 ff ff 50 02 ff ff");
    guest_expect_hex(&bob, "30 03 00 01 't'");
    close_both();
}

Test(session, the_old_connections_clean_up_leaves_the_new_one_its_id)
{
    struct guest second;
    struct guest third;
    guest_connect(&second, &protocol, (struct wire_connect){.id = "alice"});
    cr_assert(alice.hang_up_reason && !bob.hang_up_reason && !second.hang_up_reason);
    guest_close(&alice);
    guest_connect(&third, &protocol, (struct wire_connect){.id = "alice"});
    cr_assert_not_null(second.hang_up_reason);
    guest_close(&third);
    guest_close(&second);
    close_both();
}

Test(session, a_subscription_past_the_limit_fails_alone)
{
    for (int i = 0; i < ROUTER_MAX_SUBSCRIPTIONS; i++) {
        char filter[16];
        snprintf(filter, sizeof filter, "%d", i);
        guest_subscribe(&bob, filter);
    }
    cr_assert_null(guest_send_hex(&bob, "82 0a 00 07 00 01 'x' 00 00 01 '5' 00", 0));
    guest_expect_hex(&bob, "90 04 00 07 80 00");
    close_both();
}

Test(session, any_history_of_subscriptions_delivers_one_copy_to_those_that_match)
{
    /* The first three match "a/b". */
    static const char *const filters[] = {"a/b", "a/+", "#", "a/c", "b/#"};
    struct guest *guests[] = {&alice, &bob};
    bool subscribed[2][5] = {0};
    struct random random = random_seeded(1);
    for (int step = 0; step < 2000; step++) {
        size_t who = random_below(&random, 2);
        size_t which = random_below(&random, 5);
        subscribed[who][which] = random_below(&random, 3) == 0;
        if (subscribed[who][which]) {
            guest_subscribe(guests[who], filters[which]);
        } else {
            struct wire wire = {0};
            wire_put_unsubscribe(&wire, 2, filters[which], NULL);
            guest_send(guests[who], &wire);
            guest_expect_hex(guests[who], "b0 02 00 02");
        }
        guest_publish(&alice, "a/b");
        for (size_t i = 0; i < 2; i++) {
            bool matches = subscribed[i][0] || subscribed[i][1] || subscribed[i][2];
            guest_expect_hex(guests[i], matches ? "30 05 00 03 'a/b'" : "");
        }
    }
    close_both();
}

Test(echo, returns_its_input_has_no_deadline_and_stops_reading_at_its_output_limit)
{
    protocol = guest_protocol(false);
    guest_open(&alice, &protocol);
    cr_assert_null(guest_send_hex(&alice, "00 ff 'text'", 0));
    guest_expect_hex(&alice, "00 ff 'text'");
    cr_assert_eq(conversation_deadline(&alice.conversation), NEVER);
    cr_assert(conversation_wants_input(&alice.conversation, ECHO_MAX_BACKLOG - 1));
    cr_assert(!conversation_wants_input(&alice.conversation, ECHO_MAX_BACKLOG));
}

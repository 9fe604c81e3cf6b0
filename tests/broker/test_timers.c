/* Everything that waits on a clock. The broker's clock stands still until the test moves it, so a
 * test can show both that nothing happens too early and that it does not happen too late. */
#include "fixture.h"
#include "sys.h"

#include <poll.h>

enum {
    TOLERANCE_MS = 500,
    ROUNDING_MS = 5,
    STEP_MS = 100,
};

static bool on_a_still_clock(const char *const *flags)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    return on_four_loops(flags);
}

/* Nothing may reach `witness` before `due_ms` have passed, and something must soon after. */
static void expect_wait(const struct peer *witness, int64_t due_ms)
{
    fake_clock_advance(due_ms - ROUNDING_MS);
    cr_assert(witness->messages.count == 0 && !tcp_readable_within(witness->fd, 0), "too early");
    fake_clock_advance(2 * ROUNDING_MS); /* a short step, or the broker would think it was paused */
    fake_clock_advance(TOLERANCE_MS - ROUNDING_MS);
    tcp_await(witness->fd, POLLIN, "what was due by now");
}

Test(keep_alive, silence_closes_the_connection_at_one_and_a_half_times)
{
    while (on_a_still_clock(NULL)) {
        struct peer *watcher = subscriber("watcher", "will", 0);
        struct peer *events = subscriber("events", "$SYS/clients/offline", 1);
        struct peer *sensors[3];
        for (size_t i = 0; i < 3; i++) {
            sensors[i] =
                join_with((struct wire_connect){.id = numbered("sensor", i),
                                                .level = WIRE_MQTT_31 + i,
                                                .keep_alive = 2,
                                                .will = {.topic = "will", .payload = "gone"}});
        }
        expect_wait(watcher, 3000);
        for (size_t i = 0; i < 3; i++) {
            peer_expect(watcher, "will", "gone");
            peer_expect_closed(sensors[i], 0x8d);
        }
        cr_assert_str_eq(sys_field(sys_await_event(events, "sensor0"), "reason"),
                         "keep-alive timeout");
    }
}

Test(keep_alive, any_packet_from_the_client_counts_and_nothing_else_does)
{
    while (on_a_still_clock(WORDS("--connect-timeout", "2"))) {
        struct peer *exempt = subscriber("exempt", "once", 1);
        peer_publish(exempt, "once", "unacknowledged", 1);
        struct peer *pinging = join_with((struct wire_connect){.id = "pinging", .keep_alive = 2});
        struct peer *talking = join_with((struct wire_connect){.id = "talking", .keep_alive = 2});
        struct peer *listening =
            join_with((struct wire_connect){.id = "listening", .keep_alive = 2});
        peer_subscribe(listening, "news", 0);
        struct peer *dribbling =
            join_with((struct wire_connect){.id = "dribbling", .keep_alive = 2});
        tcp_send(dribbling->fd, "\x30\xff\x7f", 3);

        for (struct deadline deadline = deadline_start();
             !listening->closed || !dribbling->closed;) {
            cr_assert_gt(deadline_left_ms(deadline), 0, "%s",
                         listening->closed ? "dribbling" : "listening");
            fake_clock_advance(STEP_MS);
            peer_ping(pinging);
            peer_publish(talking, "news", "hello", 0);
            peer_exchange(listening, 0);
            peer_exchange(dribbling, 0);
            tcp_try_send(dribbling->fd, "x", 1);
        }
        peer_ping(talking);
        peer_expect(exempt, "once", "unacknowledged");
        peer_expect_quiet(exempt);
    }
}

Test(keep_alive, the_servers_value_replaces_the_clients)
{
    while (on_a_still_clock(WORDS("--max-keep-alive", "1"))) {
        struct peer *sensor = join_with((struct wire_connect){.id = "sensor", .keep_alive = 600});
        expect_wait(sensor, 1500);
        peer_expect_closed(sensor, 0x8d);
    }
}

Test(limits, time_to_connect)
{
    while (on_a_still_clock(WORDS("--connect-timeout", "1"))) {
        struct peer *silent = arrive(level);
        struct peer *dribbling = arrive(level);
        tcp_send(dribbling->fd, "\x10\xff\x01", 3);
        peer_ping(join("later")); /* so the two before it have been accepted */
        for (int elapsed_ms = 0; elapsed_ms < 1000 - STEP_MS; elapsed_ms += STEP_MS) {
            fake_clock_advance(STEP_MS);
            tcp_send(dribbling->fd, "x", 1);
        }
        expect_wait(dribbling, STEP_MS);
        peer_expect_closed(dribbling, 0);
        peer_expect_closed(silent, 0);
    }
}

static struct peer *join_with_delayed_will(const char *id, const char *session, const char *will)
{
    return join_with((struct wire_connect){
        .id = id,
        .properties = notation_properties(session),
        .will = {.topic = "will", .payload = id, .properties = notation_properties(will)}});
}

Test(will, waits_for_its_delay_and_only_then_begins_to_expire)
{
    while (on_a_still_clock(NULL)) {
        struct peer *watcher = subscriber("watcher", "will", 0);
        peer_hang_up(join_with_delayed_will("sensor", "session-expiry=600",
                                            "will-delay=1 message-expiry=1"));
        expect_wait(watcher, 1000);
        peer_expect(watcher, "will", "sensor");
    }
}

Test(will, waits_no_longer_than_its_session_lasts)
{
    while (on_a_still_clock(NULL)) {
        struct peer *watcher = subscriber("watcher", "will", 0);
        peer_hang_up(join_with_delayed_will("sensor", "session-expiry=1", "will-delay=600"));
        expect_wait(watcher, 1000);
        peer_expect(watcher, "will", "sensor");
        cr_assert_not(resume("sensor")->connack->session_present);
    }
}

Test(expiry, a_sessions_interval_runs_only_while_it_is_offline)
{
    while (on_a_still_clock(NULL)) {
        struct peer *connected = join_asking("connected", "session-expiry=1");
        peer_subscribe(connected, "news", 1);
        peer_disconnect_with(join_asking("prolonged", "session-expiry=1"),
                             "e0 00 [session-expiry=600]");
        peer_disconnect_with(resume("shortened"), "e0 00 [session-expiry=1]");
        peer_disconnect(join_asking("forever", "session-expiry=4294967295"));
        peer_disconnect(join_asking("returned", "session-expiry=2"));
        struct peer *returned = resume("returned");

        fake_clock_advance(3000);
        peer_publish(returned, "news", "hello", 1);
        peer_take(connected, "news", "hello");
        cr_assert(resume("prolonged")->connack->session_present);
        cr_assert(resume("forever")->connack->session_present);
        cr_assert(resume("returned")->connack->session_present);
        cr_assert_not(resume("shortened")->connack->session_present);
    }
}

static void publish_expiring(struct peer *writer, const char *topic, uint8_t qos, size_t seconds)
{
    peer_publish_message(writer, (struct wire_message){.topic = topic,
                                                       .payload = "hello",
                                                       .qos = qos,
                                                       .retain = true,
                                                       .properties = notation_properties(
                                                           numbered("message-expiry=", seconds))});
}

Test(expiry, a_waiting_message_ages_and_then_is_not_delivered)
{
    while (on_a_still_clock(NULL)) {
        subscribe_and_leave("queued", "#", 2);
        subscribe_and_leave("member", "$share/g/#", 2);
        struct peer *writer = join("writer");
        int64_t began = fake_clock_now_ms();
        publish_expiring(writer, "brief/1", 1, 1);
        publish_expiring(writer, "brief/2", 2, 1);
        publish_expiring(writer, "lasting", 1, 600);
        fake_clock_advance(2100);

        struct peer *readers[] = {resume("queued"), resume("member"), subscriber("late", "#", 1)};
        for (size_t i = 0; i < 3; i++) {
            const struct received *message = peer_take(readers[i], "lasting", "hello");
            int64_t waited = 600 - notation_number(message->properties, "message-expiry");
            cr_assert(waited >= 2 && waited <= (fake_clock_now_ms() - began) / 1000 + 1, "%d",
                      (int)waited);
            peer_expect_quiet(readers[i]);
        }
    }
}

Test(expiry, does_not_stop_a_qos_2_exchange_that_has_begun)
{
    while (on_a_still_clock(NULL)) {
        struct peer *reader = resume("reader");
        peer_subscribe(reader, "news", 2);
        struct peer *writer = join("writer");
        peer_send(writer, "34 <news> 00 07 [message-expiry=2] 'hello'");
        peer_expect_reply(writer, WIRE_PUBREC, 7);
        peer_expect(reader, "news", "hello");
        peer_hang_up(reader);
        fake_clock_advance(3100);

        peer_send(writer, "62 00 07");
        cr_assert_eq(peer_expect_reply(writer, WIRE_PUBCOMP, 7)->code, 0);
        const struct received *again = peer_take(resume("reader"), "news", "hello");
        cr_assert(again->dup && notation_number(again->properties, "message-expiry") <= 2);
    }
}

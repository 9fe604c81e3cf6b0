/* What the broker asks a program's hooks, and what it does with their answers. */
#include "puppet.h"

#include "harness/fake_clock.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static uint16_t send_to_hook(struct peer *peer, const char *order, uint8_t qos)
{
    return peer_send_publish(
        peer, (struct wire_message){.topic = "hook/t", .payload = order, .qos = qos});
}

static uint8_t try_publish(struct peer *peer, const char *topic, const char *text)
{
    return peer_try_publish(peer, (struct wire_message){.topic = topic, .payload = text, .qos = 1});
}

static uint8_t login_code(const char *id, const char *order)
{
    return peer_await_connack(puppet_begin_login(id, order))->code;
}

Test(hooks, authenticate_decides_every_login_with_no_password_file)
{
    puppet_start(NULL);
    cr_assert_eq(login_code("a", "accept"), 0);
    cr_assert_eq(login_code("b", "pool"), 0);
    cr_assert_eq(login_code("c", "refuse"), BAD_CREDENTIALS);
    cr_assert_eq(login_code("d", "discard"), BAD_CREDENTIALS);
    cr_assert_eq(login_code("e", "unavailable"), SERVER_BUSY);
    struct peer *stranger = peer_on(tcp_connect(puppet->port), WIRE_MQTT_5);
    peer_send_connect(stranger, (struct wire_connect){.id = "stranger"});
    cr_assert_eq(peer_await_connack(stranger)->code, NOT_AUTHORIZED);
    process_await_log(puppet, scratch_printf("puppet: login id=a user=trusted "
                                             "listener=127.0.0.1:%u from=127.0.0.1:",
                                             puppet->port));
    process_stop(puppet);
}

Test(hooks, a_login_may_be_answered_later_from_another_thread_and_only_once)
{
    puppet_start(NULL);
    struct peer *waiting = puppet_begin_login("a", "later");
    send_to_hook(waiting, "accept early", 0);
    process_await_log(puppet, "holding 1;");
    peer_expect_quiet(watcher);
    cr_assert_not(tcp_readable_within(waiting->fd, 0));
    puppet_answer(1, "accept");
    puppet_answer(1, "refuse");
    cr_assert_eq(peer_await_connack(waiting)->code, 0);
    peer_expect(watcher, "hook/t", "accept early");
    peer_ping(waiting);
    process_stop(puppet);
}

Test(hooks, a_login_that_is_never_answered_fails_closed)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    puppet_start(WORDS("--connect-timeout", "2"));
    struct peer *waiting = puppet_begin_login("a", "later");
    process_await_log(puppet, "holding 1;");
    for (int step = 0; step < 10; step++) {
        cr_assert_not(tcp_readable_within(waiting->fd, 0));
        fake_clock_advance(201);
    }
    cr_assert_eq(peer_await_connack(waiting)->code, SERVER_BUSY);
    puppet_answer(1, "accept");
    process_stop(puppet);
    cr_assert_str_eq(puppet_story("presence a "), "");
}

Test(hooks, a_slow_answer_to_an_old_login_does_not_oust_the_devices_newer_one)
{
    puppet_start(NULL);
    struct peer *abandoned = puppet_begin_login("a", "later");
    process_await_log(puppet, "holding 1;");
    struct peer *retried = puppet_begin_login("a", "accept");
    cr_assert_eq(peer_await_connack(retried)->code, 0);
    puppet_answer(1, "accept");
    cr_assert_eq(peer_await_connack(abandoned)->code, SERVER_BUSY);
    peer_ping(retried);
    process_stop(puppet);
}

Test(hooks, authorize_is_asked_about_publishing_subscribing_and_delivery)
{
    puppet_start(NULL);
    struct peer *writer = puppet_begin_login("writer", "accept");
    struct peer *reader = puppet_begin_login("reader", "accept");
    peer_await_connack(writer);
    peer_await_connack(reader);
    cr_assert_eq(peer_try_subscribe(writer, "$share/g/secret/#", 0, NULL), NOT_AUTHORIZED);
    peer_subscribe(writer, "#", 0);
    peer_subscribe(reader, "secret/#", 0);
    cr_assert_eq(try_publish(reader, "secret/a", "no"), NOT_AUTHORIZED);
    peer_publish(writer, "secret/a", "yes", 1);
    peer_expect(reader, "secret/a", "yes");
    peer_expect_quiet(writer);
    process_stop(puppet);
}

Test(hooks, online_and_offline_take_turns_and_give_the_reason)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    puppet_start(NULL);
    peer_disconnect(puppet_client("a"));
    peer_hang_up(puppet_client("a"));
    puppet_client("a");
    struct peer *second = puppet_client("a");
    peer_send(second, "00");
    process_await_log(puppet, "presence a closed");
    puppet_client("a");
    puppet_call("disconnect", "a", 0);
    peer_connect(puppet->port, (struct wire_connect){.id = "a", .keep_alive = 1});
    fake_clock_advance(1501);
    process_await_log(puppet, "presence a timed-out");
    puppet_client("a");
    process_stop(puppet);
    cr_assert_str_eq(puppet_story("presence a "),
                     "online;left;online;lost;online;taken-over;online;closed;online;kicked;"
                     "online;timed-out;online;shutdown;");
}

Test(hooks, a_message_can_be_accepted_refused_or_discarded_and_only_named_filters_are_asked)
{
    puppet_start(NULL);
    struct peer *device = puppet_client("a");
    cr_assert_eq(try_publish(device, "hook/t", "refuse"), NOT_AUTHORIZED);
    peer_publish(device, "hook/t", "discard", 1);
    peer_publish(device, "other", "refuse", 1);
    peer_publish(device, "hook/t", "accept", 1);
    peer_expect(watcher, "hook/t", "accept");
    send_to_hook(device, "unavailable", 1);
    peer_expect_closed(device, SERVER_BUSY);
    peer_expect_quiet(watcher);
    process_stop(puppet);
    cr_assert_str_eq(puppet_story("publish by a: "),
                     "hook/t refuse;hook/t discard;hook/t accept;hook/t unavailable;");
}

Test(hooks, a_slow_answer_holds_back_its_own_publisher_and_nobody_else)
{
    puppet_start(WORDS("--threads", "1"));
    struct peer *slow = puppet_client("slow");
    const uint16_t first = send_to_hook(slow, "later 1", 1);
    const uint16_t second = send_to_hook(slow, "later 2", 2);
    const uint16_t third = send_to_hook(slow, "accept 3", 1);
    peer_expect_quiet(slow);
    peer_publish(puppet_client("quick"), "hook/t", "pool", 1);
    peer_expect(watcher, "hook/t", "pool");
    peer_expect_quiet(watcher);

    puppet_answer(1, "accept");
    cr_assert_eq(peer_expect_reply(slow, WIRE_PUBACK, first)->code, 0);
    peer_expect_quiet(slow);
    puppet_answer(2, "refuse");
    cr_assert_eq(peer_expect_reply(slow, WIRE_PUBREC, second)->code, NOT_AUTHORIZED);
    peer_expect_reply(slow, WIRE_PUBACK, third);
    peer_expect(watcher, "hook/t", "later 1");
    peer_expect(watcher, "hook/t", "accept 3");
    process_stop(puppet);
}

Test(hooks, the_broker_stops_reading_from_a_publisher_that_waits_for_an_answer)
{
    enum {
        FAR_TOO_MUCH = 64 << 20
    };
    puppet_start(WORDS("--threads", "1"));
    struct peer *flooder = puppet_client("a");
    send_to_hook(flooder, "later", 0);
    struct wire wire = {0};
    wire_put_publish(&wire, (struct wire_message){
                                .topic = "t", .payload = scratch_allocate(65536), .length = 65536});
    size_t sent = 0;
    for (int fruitless_turns = 0; fruitless_turns < 50 && sent < FAR_TOO_MUCH;) {
        const size_t at = sent % wire.length;
        const size_t count = tcp_send_some(flooder->fd, wire.bytes + at, wire.length - at);
        sent += count;
        fruitless_turns = count > 0 ? 0 : fruitless_turns + 1;
        peer_ping(watcher);
    }
    cr_assert_lt(sent, FAR_TOO_MUCH);
    puppet_answer(1, "accept");
    peer_expect(watcher, "hook/t", "later");
    process_stop(puppet);
}

Test(hooks, a_repeated_qos_2_publish_is_asked_about_once_even_if_it_was_discarded)
{
    const char *const *flags = WORDS("--data-dir", scratch_folder());
    puppet_start(flags);
    struct peer *device = puppet_lasting_client("a");
    for (const char *const *order = WORDS("pool", "discard"); *order != NULL; order++) {
        const uint16_t id = send_to_hook(device, *order, 2);
        peer_send_publish(device,
                          (struct wire_message){"hook/t", *order, .qos = 2, .dup = true, .id = id});
        peer_expect_reply(device, WIRE_PUBREC, id);
        peer_expect_reply(device, WIRE_PUBREC, id);
        peer_send_ack(device, WIRE_PUBREL, id, 0);
        peer_expect_reply(device, WIRE_PUBCOMP, id);
    }
    process_stop(puppet);
    cr_assert_str_eq(puppet_story("publish by a: hook/t "), "pool;discard;");
    puppet_start(flags);
    cr_assert(puppet_lasting_client("a")->connack->session_present);
    process_stop(puppet);
}

Test(hooks, a_message_that_is_never_answered_closes_its_connection_unacknowledged)
{
    setenv("PUPPET_TIMEOUT_MS", "100", 1);
    puppet_start(NULL);
    struct peer *device = puppet_lasting_client("a");
    send_to_hook(device, "later", 1);
    send_to_hook(device, "accept", 1);
    cr_assert_null(peer_try_reply(device));
    puppet_answer(1, "accept");
    peer_expect_quiet(watcher);
    process_stop(puppet);
}

Test(hooks, what_a_client_sent_before_a_reset_is_still_handled_before_its_will)
{
    puppet_start(NULL);
    struct peer *device = peer_connect(
        puppet->port, (struct wire_connect){.id = "a", .will = {"hook/will", "pool gone"}});
    send_to_hook(device, "later", 1);
    send_to_hook(device, "pool", 0);
    tcp_await_sent(device->fd);
    tcp_reset(device->fd);
    puppet_answer(1, "accept");
    peer_expect(watcher, "hook/t", "later");
    peer_expect(watcher, "hook/t", "pool");
    peer_expect(watcher, "hook/will", "pool gone");
    process_await_log(puppet, "will by a: hook/will");
    process_await_log(puppet, "working on pool gone;");
    process_stop(puppet);
}

Test(hooks, a_take_over_waits_for_the_old_connections_messages_but_not_for_ever)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    puppet_start(NULL);
    send_to_hook(puppet_client("a"), "later 1", 0);
    process_await_log(puppet, "holding 1;");
    struct peer *second = peer_on(tcp_connect(puppet->port), WIRE_MQTT_5);
    peer_send_connect(second, (struct wire_connect){.id = "a"});
    process_await_log_count(puppet, "login id=a", 2);
    fake_clock_advance(100);
    puppet_answer(1, "accept");
    peer_expect(watcher, "hook/t", "later 1");
    fake_clock_advance(100);
    cr_assert_eq(peer_await_connack(second)->code, 0);

    send_to_hook(second, "later 2", 1);
    process_await_log(puppet, "holding 2;");
    struct peer *third = peer_on(tcp_connect(puppet->port), WIRE_MQTT_5);
    peer_send_connect(third, (struct wire_connect){.id = "a"});
    process_await_log_count(puppet, "login id=a", 3);
    fake_clock_advance(2100);
    peer_expect_closed(second, TAKEN_OVER);
    cr_assert_eq(peer_await_connack(third)->code, 0);
    puppet_answer(2, "accept");
    peer_expect_quiet(watcher);
    process_stop(puppet);
}

Test(hooks, a_device_that_hangs_up_while_its_new_login_waits_has_not_left)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    puppet_start(NULL);
    struct peer *first = puppet_client("a");
    send_to_hook(first, "later", 0);
    process_await_log(puppet, "holding 1;");
    struct peer *second = puppet_begin_login("a", "accept");
    process_await_log_count(puppet, "login id=a", 2);
    fake_clock_advance(10);
    close(first->fd);
    fake_clock_advance(10);
    puppet_answer(1, "accept");
    peer_expect(watcher, "hook/t", "later");
    fake_clock_advance(10);
    cr_assert_eq(peer_await_connack(second)->code, 0);
    process_stop(puppet);
    cr_assert_str_eq(puppet_story("presence a "), "online;taken-over;online;shutdown;");
}

/* An order that has this many characters. */
static const char *padded(const char *order, size_t length)
{
    return scratch_printf("%-*s", (int)length, order);
}

/* Each of so many new clients sends a message that is never answered. Keep `bytes` within one TCP
 * segment, or a full broker may close a client before its message is whole. */
static void leave_unanswered(size_t clients, size_t bytes)
{
    const size_t before = process_count_log(puppet, "holding ");
    for (size_t i = 1; i <= clients; i++) {
        send_to_hook(puppet_client(scratch_printf("d%zu", i)), padded("later", bytes), 0);
        process_await_log_count(puppet, "holding ", before + i);
    }
}

Test(hooks, a_device_has_left_after_all_if_its_new_login_is_closed_while_it_waits)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    puppet_start(WORDS("--threads", "1", "--max-memory", "4M", "--shutdown-seconds", "0"));
    struct peer *first = puppet_client("a");
    send_to_hook(first, "later", 0);
    process_await_log(puppet, "holding 1;");
    struct peer *second = puppet_begin_login("a", padded("accept", 60000));
    process_await_log_count(puppet, "login id=a", 2);
    fake_clock_advance(10);
    close(first->fd);
    leave_unanswered(200, 25000); /* the memory fills, and the new login holds the most */
    cr_assert_neq(peer_await_connack(second)->code, 0);
    puppet_answer(1, "accept");
    process_await_log(puppet, "presence a lost");
    process_stop(puppet);
    cr_assert_str_eq(puppet_story("presence a "), "online;lost;");
}

Test(hooks, our_own_pause_does_not_use_up_the_time_for_an_answer)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    setenv("PUPPET_TIMEOUT_MS", "10000", 1);
    puppet_start(NULL);
    struct peer *device = puppet_client("a");
    const uint16_t id = send_to_hook(device, "later", 1);
    process_await_log(puppet, "holding 1;");
    struct peer *newcomer = puppet_begin_login("b", "later");
    process_await_log(puppet, "holding 2;");
    fake_clock_advance(60000);
    puppet_answer(1, "accept");
    puppet_answer(2, "accept");
    cr_assert_eq(peer_expect_reply(device, WIRE_PUBACK, id)->code, 0);
    cr_assert_eq(peer_await_connack(newcomer)->code, 0);
    process_stop(puppet);
}

Test(hooks, messages_that_wait_for_an_answer_are_unacknowledged_input_and_keep_nobody_out)
{
    puppet_start(WORDS("--threads", "1", "--max-memory", "4M", "--shutdown-seconds", "0"));
    leave_unanswered(400, 20000);
    peer_publish(puppet_client("bystander"), "t", "accepted", 1);
    process_stop(puppet);
    cr_assert_geq(process_count_log(puppet, "closed; --max-memory is reached"), 150);
}

Test(hooks, a_message_is_not_refused_after_its_answer_for_the_memory_that_it_waited_in)
{
    puppet_start(WORDS("--max-memory", "8M", "--data-dir", scratch_folder()));
    peer_disconnect(watcher);
    cr_assert_eq(try_publish(puppet_client("a"), "hook/t", padded("pool", 3 << 20)), 0);
    process_stop(puppet);
}

Test(hooks, wills_do_not_pile_up_past_the_memory_limit_behind_work_that_blocks)
{
    puppet_start(WORDS("--max-memory", "4M", "--shutdown-seconds", "0"));
    peer_disconnect(watcher);
    struct wire_connect connect = {
        .id = "a", .level = WIRE_MQTT_311, .keep_session = true, .will = {"hook/will", "block"}};
    for (int count = 0; count < 1400; count++) {
        peer_hang_up(peer_connect(puppet->port, connect));
        connect.will.payload = padded("pool", 3900);
    }
    process_await_log(puppet, "the message hook could not take a will");
    process_stop(puppet);
}

Test(hooks, delayed_messages_wait_for_room_on_the_pool_and_none_is_skipped)
{
    enum {
        BURST = 1000,
        COUNT = 70 * BURST /* more than may wait on the pool */
    };
    fake_clock_start(FAKE_CLOCK_RUNNING);
    puppet_start(WORDS("--threads", "1"));
    peer_disconnect(watcher);
    struct peer *device = puppet_lasting_client("a");
    peer_publish(device, "$delayed/600/hook/t", "block", 1);
    struct wire burst = {0};
    for (int i = 0; i < BURST; i++)
        wire_put_publish(&burst,
                         (struct wire_message){.topic = "$delayed/601/hook/t", .payload = "pool"});
    for (int i = 0; i < COUNT / BURST; i++)
        tcp_send(device->fd, burst.bytes, burst.length);
    peer_ping(device);
    for (int jump = 0; jump < 70; jump++) /* each is time enough to release a thousand */
        fake_clock_advance(jump == 0 ? 602000 : 2);
    peer_publish(device, "do/unblock", "", 1);
    process_await_log_count(puppet, "working on pool;", COUNT);
    process_stop(puppet);
}

Test(hooks, a_delayed_message_reaches_the_hook_when_it_falls_due_and_does_not_wait_for_it)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    puppet_start(NULL);
    peer_publish(puppet_client("a"), "$delayed/5/hook/t", "later", 1);
    cr_assert_eq(process_count_log(puppet, "hook/t later"), 0);
    fake_clock_advance(5100);
    peer_expect(watcher, "hook/t", "later");
    process_await_log(puppet, "delayed by : hook/t later;");
    process_stop(puppet);
}

Test(hooks, a_shutdown_gives_messages_time_to_be_answered)
{
    puppet_start(WORDS("--shutdown-seconds", "60"));
    struct peer *device = puppet_client("a");
    const uint16_t first = send_to_hook(device, "block", 1);
    const uint16_t second = send_to_hook(device, "pool", 1);
    peer_ping(device);
    process_signal(puppet, SIGTERM);
    peer_expect_reply(device, WIRE_PUBACK, first);
    peer_expect_reply(device, WIRE_PUBACK, second);
    process_expect_success(puppet);
}

Test(hooks, a_shutdown_with_questions_open_acknowledges_none_of_them)
{
    puppet_start(WORDS("--shutdown-seconds", "0"));
    struct peer *device = puppet_lasting_client("a");
    send_to_hook(device, "later", 1);
    send_to_hook(device, "accept", 1);
    puppet_begin_login("b", "later");
    puppet_begin_login("c", "block");
    process_await_log(puppet, "holding 2;");
    process_await_log(puppet, "working on block;");
    process_stop(puppet);
    cr_assert_null(peer_try_reply(device));
}

/* Starts the puppet, and returns a client "a" that a full queue throttles. So the broker defers
 * whatever that client publishes next. */
static struct peer *start_with_throttled_client(void)
{
    enum {
        QUEUE_BYTES = 65536
    };
    puppet_start(WORDS("--threads", "1", "--max-queue-bytes", scratch_printf("%d", QUEUE_BYTES),
                       "--stall-seconds", "600", "--shutdown-seconds", "60"));
    device_subscribe(device_connect(puppet->port, "idler"), "full", 1);
    struct peer *device = puppet_client("a");
    cr_assert_eq(peer_try_publish(device,
                                  (struct wire_message){
                                      .topic = "full",
                                      .payload = scratch_allocate(QUEUE_BYTES),
                                      .length = QUEUE_BYTES,
                                      .qos = 1,
                                  }),
                 0);
    peer_send_publish(device, (struct wire_message){.topic = "full", .payload = "more", .qos = 1});
    return device;
}

Test(hooks, a_shutdown_asks_about_every_message_of_a_throttled_client)
{
    struct peer *device = start_with_throttled_client();
    send_to_hook(device, "pool 1", 0);
    send_to_hook(device, "pool 2", 0);
    peer_ping(device);
    cr_assert_str_eq(puppet_story("publish by a: hook/t "), "");
    process_stop(puppet);
    cr_assert_str_eq(puppet_story("publish by a: hook/t "), "pool 1;pool 2;");
}

Test(hooks, a_take_over_waits_for_the_messages_of_a_throttled_client_too)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    struct peer *first = start_with_throttled_client();
    send_to_hook(first, "later", 0);
    peer_ping(first);
    struct peer *second = peer_on(tcp_connect(puppet->port), WIRE_MQTT_5);
    peer_send_connect(second, (struct wire_connect){.id = "a"});
    puppet_answer(1, "accept");
    peer_expect(watcher, "hook/t", "later");
    fake_clock_advance(100);
    cr_assert_eq(peer_await_connack(second)->code, 0);
    process_stop(puppet);
}

Test(hooks, a_programs_log_lines_are_not_called_errors)
{
    puppet_start(NULL);
    process_stop(puppet);
    cr_assert_eq(process_count_log(puppet, "info    stopping;"), 1);
}

/* What stage 08 does beyond the black-box suite. The boss deals connections to the loops in turn,
 * so with two loops, clients that connect one after the other are on different ones. */
#include "rig/rig.h"

#include <criterion/criterion.h>
#include <string.h>
#include <unistd.h>

static struct process *start(const char *const *flags)
{
    return stage_start(
        8, process_join_words(WORDS("--threads", "2", "--trigger", rig_trigger_name()), flags));
}

static struct process *start_mqtt(void)
{
    return start(WORDS("--mode", "mqtt"));
}

static void expect_echo(int client, const char *text)
{
    tcp_send_text(client, text);
    tcp_expect_text(client, text);
}

static int connect_echo(const struct process *server)
{
    int client = tcp_connect(server->port);
    expect_echo(client, "hello");
    return client;
}

Test(stage, slow_work_stalls_the_clients_of_its_own_loop_only)
{
    struct process *server = start(WORDS("--slow-ms", "600000", "--trace"));
    int slow = connect_echo(server);
    int elsewhere = connect_echo(server);
    int neighbour = connect_echo(server);
    tcp_send_text(slow, "slow");
    process_await_log(server, ": 4 bytes");

    tcp_send_text(neighbour, "waiting");
    expect_echo(elsewhere, "served");
    cr_assert_not(tcp_readable_within(neighbour, 50));
    process_kill(server);
}

Test(stage, with_a_pool_slow_work_stalls_nobody_else)
{
    struct process *server = start(WORDS("--slow-ms", "600000", "--pool", "1", "--trace"));
    int slow = connect_echo(server);
    tcp_send_text(slow, "slow");
    process_await_log(server, "to the business pool");
    connect_echo(server);
    connect_echo(server);
    cr_assert_not(tcp_readable_within(slow, 0));
    process_kill(server);
}

Test(stage, with_a_pool_replies_keep_their_order_up_to_a_half_close)
{
    struct process *server = start(WORDS("--slow-ms", "100", "--pool", "2", "--trace"));
    int client = connect_echo(server);
    tcp_send_text(client, "slow,");
    process_await_log(server, "to the business pool");
    tcp_send_text(client, "quick");
    tcp_half_close(client);
    cr_assert_str_eq(tcp_receive_all(client, NULL), "slow,quick");
    process_stop(server);
}

Test(stage, the_trace_shows_the_steps_that_the_chapters_name)
{
    struct process *server = start(WORDS("--mode", "mqtt", "--trace"));
    struct device *device = device_connect(server->port, "lamp");
    tcp_send_text(tcp_connect(server->port), "\x10");
    process_await_log(server, "the decoder holds 1 bytes");
    tcp_send_text(device->fd, "not MQTT");
    process_await_log(server, ": lingering");
    close(device->fd);
    process_await_log(server, ": freed");

    for (const char *const *step =
             WORDS("running a posted task", ": open", ": added mqtt decoder", "claim 1 on",
                   "the encoder made 4 bytes", "running a tail task", ": closing, 0 bytes queued");
         *step != NULL; step++)
        cr_assert_not_null(strstr(process_log(server), *step), "no line says '%s'", *step);
    process_stop(server);
}

Test(stage, an_acknowledged_message_is_ahead_of_whatever_follows_on_another_loop)
{
    struct process *server = start_mqtt();
    struct device *one = device_connect(server->port, "one");
    struct device *other = device_connect(server->port, "other");
    for (int i = 0; i < 200; i++) {
        device_publish(one, "t", "before", 1);
        device_subscribe(other, "t", 0);
        device_publish(one, "t", "during", 1);
        device_send_hex(other, "c0 00");
        device_expect_message(other, "t", "during");
        device_expect_hex(other, "d0 00");
        device_unsubscribe(other, "t");
    }
    process_stop(server);
}

static struct device *send_connect(uint16_t port, const char *id)
{
    struct device *device = device_on(tcp_connect(port));
    struct wire connect = {0};
    wire_put_connect(&connect, (struct wire_connect){.id = id});
    device_send(device, &connect);
    return device;
}

static bool answers_a_ping(struct device *device)
{
    struct wire_packet packet;
    return tcp_try_send(device->fd, "\xc0\0", 2) && device_try_receive(device, &packet);
}

Test(stage, of_two_loops_claiming_one_id_at_once_exactly_one_keeps_it)
{
    struct process *server = start_mqtt();
    for (int i = 0; i < 30; i++) {
        const char *id = scratch_printf("twin-%d", i);
        process_pause(server);
        struct device *first = send_connect(server->port, id);
        struct device *second = send_connect(server->port, id);
        process_resume(server);
        device_expect(first, WIRE_CONNACK);
        device_expect(second, WIRE_CONNACK);
        cr_assert_neq(answers_a_ping(first), answers_a_ping(second));
    }
    process_stop(server);
}

/* Blocks the loop of `blocker`, for as long as --slow-ms says. */
static void block_loop(struct process *server, struct device *blocker)
{
    device_send_publish(blocker, (struct wire_message){.topic = "slow", .payload = "123456789"});
    process_await_log(server, ": 17 bytes");
}

Test(stage, a_publish_still_unread_when_its_device_reconnects_elsewhere_is_routed)
{
    struct process *server = start(WORDS("--mode", "mqtt", "--slow-ms", "300", "--trace"));
    struct device *old = device_connect(server->port, "sensor");
    struct device *watcher = device_connect(server->port, "w");
    struct device *blocker = device_connect(server->port, "b");
    device_subscribe(watcher, "t", 0);
    block_loop(server, blocker);

    device_publish(old, "t", "last words", 0);
    device_connect(server->port, "sensor");
    device_expect_message(watcher, "t", "last words");
    tcp_expect_closed(old->fd);
    process_stop(server);
}

/* Returns whether the publisher had to wait. */
static bool publish_past_a_blocked_loop(int block_ms)
{
    struct process *server =
        start(WORDS("--mode", "mqtt", "--slow-ms", scratch_printf("%d", block_ms), "--trace"));
    struct device *publisher = device_connect(server->port, "p");
    struct device *subscriber = device_connect(server->port, "s");
    device_subscribe(subscriber, "end", 0);
    block_loop(server, subscriber);

    struct wire_message bulk = {"bulk", scratch_allocate(1000000), 1000000, .qos = 1};
    for (int i = 0; i < 6; i++)
        device_publish_message(publisher, bulk);
    device_publish(publisher, "end", "all through", 0);
    device_expect_message(subscriber, "end", "all through");
    process_stop(server);
    return process_count_log(server, "paused until the other loops catch up") > 0;
}

/* On a busy machine a short block may be over before enough has been published. */
Test(stage, a_publisher_waits_for_a_blocked_loop_and_then_goes_on)
{
    cr_assert(publish_past_a_blocked_loop(300) || publish_past_a_blocked_loop(2000) ||
              publish_past_a_blocked_loop(12000));
}

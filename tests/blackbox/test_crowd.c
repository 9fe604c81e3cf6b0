/* From stage 03 on, a server holds ten thousand connections, and they cost no CPU while idle. */
#include "subject.h"

enum {
    CLIENTS = 10000,
    LARGEST_BATCH = 500,
    PATIENCE_MS = 12000, /* a server may take seconds of CPU over so many */
    WATCH_MS = 1200,
    ONE_PERCENT_US = WATCH_MS * 10
};

static struct process *start_for_a_crowd(const char *mode)
{
    subject_must_be(3, 9);
    if (!tcp_make_room(CLIENTS))
        cr_skip_test("the descriptor limit is too low");
    struct process *server = subject_start(mode, NULL, NULL);
    subject_try_bursts();
    marker_give_up_after(PATIENCE_MS);
    return server;
}

/* Watches for long enough to catch a server that goes through its clients once a second. */
static void expect_asleep(const struct process *server)
{
    usage_await_idle(server);
    const int64_t before = usage_cpu_us(server);
    deadline_sleep_ms(WATCH_MS);
    const int64_t used = usage_cpu_us(server) - before;
    expect(used < ONE_PERCENT_US || subject_is_sanitized(server),
           "with every client silent for %d ms, expected it to use under %d us of CPU, but it used "
           "%d us",
           WATCH_MS, ONE_PERCENT_US, (int)used);
}

Test(crowd, ten_thousand_echo_clients_cost_nothing_while_idle_and_are_all_answered)
{
    struct process *server = start_for_a_crowd("echo");
    const int batch = subject_backlog(LARGEST_BATCH);
    static int clients[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) {
        clients[i] = tcp_connect(server->port);
        if (i % batch == batch - 1)
            echo_word(clients[i], "accepted");
    }
    expect_asleep(server);
    for (int i = 0; i < CLIENTS; i++)
        tcp_send_text(clients[i], "all");
    for (int i = 0; i < CLIENTS; i++)
        tcp_expect_text(clients[i], "all");
    for (int i = 0; i < CLIENTS; i++)
        tcp_reset(clients[i]); /* leaves no port in TIME_WAIT */
    subject_stop(server);
}

static void subscribe_batch(const struct process *server, struct device **devices, int first,
                            int end)
{
    for (int i = first; i < end; i++) {
        struct wire bytes = {0};
        wire_put_connect(&bytes,
                         (struct wire_connect){.id = scratch_printf("d%d", i), .keep_alive = 600});
        wire_put_subscribe(&bytes, 1, "all", 0, NULL);
        devices[i] = device_on(tcp_connect(server->port));
        device_send(devices[i], &bytes);
    }
    for (int i = first; i < end; i++) {
        device_expect_hex(devices[i], "20 02 00 00");
        device_expect_hex(devices[i], "90 03 00 01 00");
    }
}

Test(crowd, ten_thousand_subscribers_cost_nothing_while_idle_and_all_get_a_message)
{
    struct process *server = start_for_a_crowd("mqtt");
    static struct device *devices[CLIENTS];
    const int batch = subject_backlog(LARGEST_BATCH);
    for (int first = 0; first < CLIENTS; first += batch)
        subscribe_batch(server, devices, first, first + batch < CLIENTS ? first + batch : CLIENTS);
    expect_asleep(server);
    device_publish(devices[0], "all", "wake up", 0);
    for (int i = 0; i < CLIENTS; i++)
        device_expect_message(devices[i], "all", "wake up");
    subject_stop(server);
    for (int i = 0; i < CLIENTS; i++)
        tcp_reset(devices[i]->fd);
}

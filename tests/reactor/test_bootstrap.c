/* Listening, connecting and shutting down. */
#include "rig/rig.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

TestSuite(bootstrap, .init = rig_start, .fini = rig_stop, .timeout = 90);

static int socket_option(int fd, int level, int name)
{
    int value = -1;
    socklen_t size = sizeof value;
    return getsockopt(fd, level, name, &value, &size) == 0 ? value : -1;
}

static void describe(struct channel *channel, void *context)
{
    (void)context;
    rig_note("loop:%zu nodelay:%d keepalive:%d", event_loop_index(channel_loop(channel)),
             socket_option(channel_fd(channel), IPPROTO_TCP, TCP_NODELAY),
             socket_option(channel_fd(channel), SOL_SOCKET, SO_KEEPALIVE));
}

static void record(struct channel *channel, void *context)
{
    (void)context;
    rig_record(channel);
}

static const struct channel_options recording = {.initialize = record};
static char bound[CHANNEL_ADDRESS_SIZE];

static int try_listen(const char *address, uint16_t port, const struct channel_options *child)
{
    return bootstrap_listen(
        &(struct server_bootstrap){rig_group(), rig_group(), address, port, .child = child}, bound);
}

static uint16_t bound_port(void)
{
    return (uint16_t)strtoul(strrchr(bound, ':') + 1, NULL, 10);
}

static uint16_t listen_with(const struct channel_options *child)
{
    cr_assert_eq(try_listen("127.0.0.1", 0, child), 0);
    return bound_port();
}

static void connect_to(const char *address, uint16_t port, uint32_t timeout_ms)
{
    bootstrap_connect(
        &(struct client_bootstrap){rig_loop(0), address, port, timeout_ms, &recording},
        rig_future("connect"));
}

Test(bootstrap, connections_go_to_each_loop_in_turn_with_tcp_nodelay)
{
    static const struct channel_options options = {.initialize = describe};
    uint16_t port = listen_with(&options);
    tcp_connect(port);
    rig_expect("loop:1 nodelay:1 keepalive:0");
    tcp_connect(port);
    rig_expect("loop:0 nodelay:1 keepalive:0");
}

Test(bootstrap, accepted_and_adopted_sockets_get_their_options)
{
    static const struct channel_options options = {describe, .nagle = true, .keep_alive = true};
    tcp_connect(listen_with(&options));
    rig_expect("loop:1 nodelay:0 keepalive:1");
    bootstrap_adopt(rig_loop(0), rig_pair().fd, &options);
    rig_expect("loop:0 nodelay:1 keepalive:1"); /* the harness had set TCP_NODELAY */
}

/* For a listening socket, TCP_INFO gives the backlog in this field. */
static uint32_t backlog_of_the_only_listener(void)
{
    for (int fd = 0; fd < FD_SETSIZE; fd++) {
        struct tcp_info info;
        socklen_t size = sizeof info;
        if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
            info.tcpi_state == TCP_LISTEN)
            return info.tcpi_sacked;
    }
    harness_fail("nothing listens");
}

Test(bootstrap, a_listener_gets_its_backlog)
{
    const struct server_bootstrap bootstrap = {rig_group(), rig_group(), "127.0.0.1", .backlog = 7,
                                               .child = &recording};
    cr_assert_eq(bootstrap_listen(&bootstrap, bound), 0);
    cr_assert_eq(backlog_of_the_only_listener(), 7);
}

Test(bootstrap, listens_on_ipv6)
{
    static const struct channel_options options = {.initialize = describe};
    int result = try_listen("::1", 0, &options);
    if (result == -EADDRNOTAVAIL || result == -EAFNOSUPPORT)
        cr_skip_test("this machine has no IPv6");
    cr_assert_str_eq(bound, scratch_printf("[::1]:%d", bound_port()));
    cr_assert_geq(tcp_try_connect("::1", bound_port()), 0);
    rig_expect("loop:1");
}

Test(bootstrap, a_bad_address_and_a_busy_port_are_told_apart)
{
    cr_assert_eq(try_listen("localhost", 0, &recording), -EINVAL);
    cr_assert_eq(try_listen("127.0.0.1", listen_with(&recording), &recording), -EADDRINUSE);
}

Test(bootstrap, with_no_descriptors_left_the_boss_sleeps_and_the_client_waits)
{
    const char *log = rig_capture_log();
    uint16_t port = listen_with(&recording);
    rig_hold(rig_loop(0));
    tcp_connect(port);
    struct rlimit usual;
    harness_must(getrlimit(RLIMIT_NOFILE, &usual), "getrlimit");
    harness_must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}), "setrlimit");
    int64_t start_ms = deadline_now_ms();
    rig_release();
    for (struct deadline deadline = deadline_start(); event_loop_stats(rig_loop(0)).turns < 10;)
        deadline_pause(deadline, "several retries");
    uint64_t turns = event_loop_stats(rig_loop(0)).turns;
    int64_t elapsed_ms = deadline_now_ms() - start_ms;

    harness_must(setrlimit(RLIMIT_NOFILE, &usual), "setrlimit");
    rig_expect("active");
    cr_assert_leq(turns, 5 + elapsed_ms / 10, "the boss was spinning");
    const char *first = strstr(scratch_read_file(log), "Too many open files");
    cr_assert_not_null(first);
    cr_assert_null(strstr(first + 1, "Too many open files"));
}

Test(bootstrap, a_connection_is_active_before_its_future)
{
    uint16_t port;
    int listener = tcp_listen(&port);
    connect_to("127.0.0.1", port, 0);
    rig_expect("active connect:ok");
    tcp_send_text(tcp_accept(listener), "welcome");
    rig_expect("read:welcome");
}

Test(bootstrap, a_failed_connect_makes_no_channel)
{
    /* A connected socket's port is taken, yet nothing listens on it. */
    struct sockaddr_in taken = {0};
    socklen_t size = sizeof taken;
    harness_must(getsockname(rig_pair().fd, (struct sockaddr *)&taken, &size), "getsockname");
    connect_to("127.0.0.1", ntohs(taken.sin_port), 1000);
    rig_expect("connect:ECONNREFUSED");
    connect_to("a name", 1, 0);
    rig_expect("connect:EINVAL");
    rig_expect_silence();
}

/* A listener whose backlog is full ignores further attempts. */
static uint16_t deaf_port(void)
{
    uint16_t port;
    int listener = tcp_listen(&port);
    harness_must(listen(listener, 0), "listen");
    tcp_connect(port);
    tcp_await(listener, POLLIN, "the backlog to fill");
    return port;
}

Test(bootstrap, a_connect_times_out)
{
    connect_to("127.0.0.1", deaf_port(), 30);
    rig_expect("connect:ETIMEDOUT");
}

Test(bootstrap, shutting_down_fails_a_connect_and_closes_the_listener)
{
    uint16_t port = listen_with(&recording);
    connect_to("127.0.0.1", deaf_port(), 0);
    rig_shut_down(0);
    rig_expect("connect:ESHUTDOWN");
    cr_assert_eq(tcp_try_connect("127.0.0.1", port), -ECONNREFUSED);
}

static void *shut_down_patiently(void *context)
{
    rig_shut_down(60000);
    return context;
}

Test(bootstrap, shutting_down_tells_handlers_and_flushes)
{
    int peer = rig_open(rig_record);
    rig_do(rig_flood);
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, shut_down_patiently, NULL), 0);
    rig_expect("unwritable shutting-down");
    tcp_expect(peer, rig_flood_bytes(), RIG_FLOOD);
    pthread_join(thread, NULL);
    rig_expect("flood:ok inactive");
}

Test(bootstrap, shutting_down_aborts_at_the_deadline)
{
    rig_open(rig_record);
    rig_do(rig_flood);
    rig_expect("unwritable");
    rig_shut_down(30);
    rig_expect("shutting-down flood:ECONNABORTED inactive");
}

static struct event_loop *loops[2];
static int hops;
static int late_fd;

/* Bounces between the loops for long after both have begun to shut down. */
static void hop(struct task *task)
{
    if (++hops < 3000)
        event_loop_post(loops[hops % 2], task);
    else
        bootstrap_adopt(loops[0], late_fd, &recording);
}

Test(bootstrap, shutting_down_waits_for_tasks_between_loops_and_closes_a_late_channel)
{
    static struct task task = {.run = hop};
    loops[0] = rig_loop(0);
    loops[1] = rig_loop(1);
    late_fd = rig_pair().fd;
    event_loop_post(loops[0], &task);
    rig_shut_down(0);
    cr_assert_eq(hops, 3000);
    rig_expect("active shutting-down inactive");
}

/* Listeners with rules of their own, and what signals do to the running broker. */
#include "guarded.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    V3_NOT_AUTHORIZED = 5,
};

static uint8_t try_anonymously(uint16_t port)
{
    return device_handshake(device_on(tcp_connect(port)), (struct wire_connect){0});
}

static bool has_ipv6_loopback(void)
{
    return access("/proc/net/if_inet6", R_OK) == 0 &&
           strstr(scratch_read_file("/proc/net/if_inet6"), "00000000000000000000000000000001") !=
               NULL;
}

Test(listeners, anonymous_is_for_its_own_listener_alone_and_no_default_one_is_opened)
{
    struct process *broker =
        process_start(stage_server_path(9),
                      WORDS("--password-file", scratch_file("alice:" SECRET_HASH), "--listener",
                            "127.0.0.1:0 anonymous", "--listener", "127.0.0.1:0"),
                      NULL);
    const uint16_t open = process_await_port(broker, 0);
    const uint16_t closed = process_await_port(broker, 1);
    cr_assert_eq(try_anonymously(open), 0);
    cr_assert_eq(try_anonymously(closed), V3_NOT_AUTHORIZED);
    device_connect_with(closed, guarded_login("alice"));
    cr_assert_neq(device_handshake(device_on(tcp_connect(open)), guarded_login("bob")), 0);
    process_stop(broker);
    cr_assert_str_eq(
        process_output(broker),
        scratch_printf("listening on 127.0.0.1:%u\nlistening on 127.0.0.1:%u\n", open, closed));
}

/* A page under a name of its own is let through only where it would still need a password. */
static void expect_upgrade(uint16_t port, const char *status)
{
    const int fd = tcp_connect(port);
    tcp_send_text(fd, "GET / HTTP/1.1\r\nHost: a.example\r\nOrigin: http://a.example\r\n"
                      "Upgrade: websocket\r\nConnection: upgrade\r\nSec-WebSocket-Version: 13\r\n"
                      "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
                      "Sec-WebSocket-Protocol: mqtt\r\n\r\n");
    tcp_expect_text(fd, scratch_printf("HTTP/1.1 %s", status));
}

Test(listeners, an_anonymous_websocket_listener_stays_strict_about_origins)
{
    const struct guarded broker = guarded_start(
        "", WORDS("--listener", "127.0.0.1:0 ws", "--listener", "127.0.0.1:0 ws anonymous"));
    expect_upgrade(process_await_port(broker.process, 1), "101");
    expect_upgrade(process_await_port(broker.process, 2), "403");
    process_stop(broker.process);
}

Test(listeners, by_default_ipv6_loopback_is_served_too_and_its_line_comes_last)
{
    if (!has_ipv6_loopback())
        cr_skip_test("this machine has no ::1");
    struct process *broker = stage_start(9, WORDS("--http-port", "0"));
    cr_assert_eq(process_await_port(broker, 2), broker->port);
    cr_assert_not_null(strstr(process_output(broker), "\nlistening on [::1]:"));
    const int fd = (int)harness_must(tcp_try_connect("::1", broker->port), "connect");
    cr_assert_eq(device_handshake(device_on(fd), (struct wire_connect){0}), 0);
    process_stop(broker);

    broker = stage_start(9, WORDS("--bind", "127.0.0.1"));
    process_stop(broker);
    cr_assert_null(strstr(process_output(broker), "::1"));
}

Test(listeners, the_last_of_two_binds_wins_and_the_log_points_to_listener)
{
    struct process *broker = stage_start(9, WORDS("--bind", "127.0.0.2", "--bind", "127.0.0.1"));
    cr_assert_eq(try_anonymously(broker->port), 0);
    process_stop(broker);
    cr_assert_eq(process_count_log(broker, "give --listener"), 1);
}

Test(listeners, mosquittos_signals_do_not_kill_the_broker)
{
    struct process *broker = stage_start(9, NULL);
    process_signal(broker, SIGUSR1);
    process_signal(broker, SIGUSR2);
    process_await_log_count(broker, "does nothing", 2);
    cr_assert_eq(try_anonymously(broker->port), 0);
    process_stop(broker);
}

static void reload_config(struct process *broker, const char *path, const char *text,
                          const char *log)
{
    const size_t before = process_count_log(broker, log);
    harness_must(rename(scratch_file(text), path), "rename");
    process_signal(broker, SIGHUP);
    process_await_log_count(broker, log, before + 1);
}

Test(reload, access_settings_in_the_file_apply_and_other_changes_are_named)
{
    const char *passwords =
        scratch_printf("password-file %s\n", scratch_file("alice:" SECRET_HASH));
    const char *config = scratch_file(scratch_printf("%sallow-anonymous true\n", passwords));
    struct process *broker =
        stage_start(9, WORDS("--config", config, "--listener", "127.0.0.1:0 anonymous"));
    struct device *guest = device_connect(broker->port, "guest");
    struct device *local = device_connect(process_await_port(broker, 1), "local");
    struct device *alice = device_connect_with(broker->port, guarded_login("alice"));

    reload_config(broker, config,
                  scratch_printf("%sallow-anonymous false\nmax-inflight 5\nacl-file %s\n",
                                 passwords, scratch_file("pattern mine")),
                  RELOADED);
    cr_assert_eq(try_anonymously(broker->port), V3_NOT_AUTHORIZED);
    tcp_expect_closed(guest->fd);
    device_ping(local);
    cr_assert_eq(guarded_publish(alice, "other", 1), NOT_AUTHORIZED);
    cr_assert_eq(process_count_log(broker, "needs a restart"), 1);
    cr_assert_eq(process_count_log(broker, "max-inflight has changed"), 1);

    reload_config(broker, config, "allow-anonymous true\nthreads many\n", "reload failed");
    cr_assert_eq(try_anonymously(broker->port), V3_NOT_AUTHORIZED);
    process_stop(broker);
}

Test(reload, a_new_password_file_disconnects_those_who_only_claimed_a_name)
{
    const char *config = scratch_file("");
    struct process *broker = stage_start(9, WORDS("--config", config));
    struct device *claimed[] = {
        device_connect_with(broker->port, (struct wire_connect){.id = "a", .user = "alice"}),
        device_connect_with(broker->port, (struct wire_connect){.id = "b", .user = "unlisted"}),
    };
    reload_config(broker, config,
                  scratch_printf("password-file %s", scratch_file("alice:" SECRET_HASH)), RELOADED);
    tcp_expect_closed(claimed[0]->fd);
    tcp_expect_closed(claimed[1]->fd);
    device_connect_with(broker->port, guarded_login("alice"));
    process_stop(broker);
}

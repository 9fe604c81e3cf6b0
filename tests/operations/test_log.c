/* An operator can find out from the log what became of any one device. */
#include "operator.h"

#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The user "ann", whose password is "secret". */
static const char *password_file(void)
{
    return scratch_file(
        "ann:$7$101$QwtUWdfF0rzgvWR7$3L6syhWqa/D0XYIzASEVCS35DYGxkzzAVYqm54o38Q3jihw1X"
        "8vzApwfUXon++bOCcR82lgTVH0dILRSjZdIhg==\n");
}

static bool matches(const char *text, const char *pattern)
{
    regex_t compiled;
    cr_assert_eq(regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB), 0);
    const bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

static void expect_line(const struct process *broker, const char *pattern)
{
    cr_assert(matches(process_log(broker), pattern), "no %s in:\n%s", pattern, process_log(broker));
}

static void be_refused(const struct process *broker, struct wire_connect connect)
{
    struct device *device = device_on(tcp_connect(broker->port));
    cr_assert_neq(device_handshake(device, connect), 0);
    tcp_expect_closed(device->fd);
    close(device->fd);
}

Test(log, every_line_has_a_time_and_a_level)
{
    struct process *broker = stage_start(9, WORDS("--data-dir", scratch_folder()));
    device_disconnect(device_connect(broker->port, "lamp"));
    be_refused(broker, (struct wire_connect){.id = "", .keep_session = true});
    process_stop(broker);
    char *rest = process_log(broker);
    cr_assert_geq(process_count_log(broker, "Z "), 4);
    for (const char *line; (line = strsep(&rest, "\n"))[0] != '\0';)
        cr_assert(matches(line, "^20[0-9-]{8}T[0-9:]{8}\\.[0-9]{3}Z (warning|info   ) [^ ]"), "%s",
                  line);
}

Test(log, tells_who_came_and_how_each_went)
{
    struct process *broker = stage_start(9, WORDS("--password-file", password_file()));
    const struct wire_connect ann = {
        .id = "lamp", .user = "ann", .password = "secret", .keep_alive = 60, .keep_session = true};
    device_disconnect(device_connect_with(broker->port, ann));
    tcp_reset(device_connect_with(broker->port, ann)->fd);
    process_await_log(broker, "connection lost");
    struct device *old = device_connect_with(broker->port, ann);
    device_connect_with(broker->port, ann);
    tcp_expect_closed(old->fd);
    process_stop(broker);

    expect_line(broker,
                scratch_printf("info    127.0.0.1:[0-9]+ client \"lamp\": connected to "
                               "127.0.0.1:%u with user \"ann\", MQTT 3.1.1, keep-alive 60 s, "
                               "new session$",
                               broker->port));
    expect_line(broker, "info .* client \"lamp\": disconnected$");
    expect_line(broker, "info .* client \"lamp\": connected .* resumed session$");
    expect_line(broker, "info .* client \"lamp\": connection lost$");
    expect_line(broker, "warning .* client \"lamp\": closing: taken over$");
}

Test(log, a_refused_login_names_the_client_and_the_user_but_no_password)
{
    struct process *broker =
        stage_start(9, WORDS("--password-file", password_file(), "--log-level", "debug"));
    be_refused(broker, (struct wire_connect){.id = "boiler", .user = "ann", .password = "hunter2"});
    be_refused(broker, (struct wire_connect){.id = "pump"});
    device_connect_with(broker->port,
                        (struct wire_connect){.id = "fan", .user = "ann", .password = "secret"});
    process_stop(broker);
    expect_line(broker, "warning .* client \"boiler\": closing: wrong .* \\(user \"ann\"\\)$");
    expect_line(broker, "warning .* client \"pump\": closing: anonymous .* \\(no user\\)$");
    cr_assert(!matches(process_log(broker), "hunter2|secret"));
}

static size_t lines_after_health_checks(const char *level)
{
    struct process *broker = stage_start(
        9, WORDS("--ws-port", "0", "--proxy-port", "0", "--threads", "1", "--log-level", level));
    for (size_t listener = 0; listener < 3; listener++) {
        const uint16_t port = process_await_port(broker, listener);
        tcp_reset(tcp_connect(port));
        const int polite = tcp_connect(port);
        if (listener == 2)
            tcp_send_text(polite, "PROXY TCP4 127.0.0.1 127.0.0.1 1000 1883\r\n");
        tcp_half_close(polite);
        tcp_expect_closed(polite);
    }
    process_stop(broker);
    return process_count_log(broker, " 127.0.0.1:");
}

Test(log, a_health_check_shows_only_at_debug)
{
    cr_assert_eq(lines_after_health_checks("info"), 0);
    cr_assert_geq(lines_after_health_checks("debug"), 3);
}

Test(log, repeats_are_limited_and_hide_no_other_device)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    struct process *broker =
        stage_start(9, WORDS("--password-file", password_file(), "--threads", "1"));
    for (int i = 0; i < 50; i++)
        be_refused(broker, (struct wire_connect){.id = "noisy"});
    be_refused(broker, (struct wire_connect){.id = "quiet"});
    cr_assert_eq(process_count_log(broker, "\"noisy\""), 10);
    cr_assert_eq(process_count_log(broker, "\"quiet\""), 1);

    fake_clock_advance(61 * 1000);
    be_refused(broker, (struct wire_connect){.id = "noisy"});
    expect_line(broker, "\"noisy\".*\\(40 lines like this were left out\\)$");
    process_stop(broker);
}

Test(log, a_new_client_id_at_each_try_does_not_get_round_the_limit)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    struct process *broker =
        stage_start(9, WORDS("--password-file", password_file(), "--threads", "1"));
    for (int i = 0; i < 3000; i++)
        be_refused(broker, (struct wire_connect){.id = scratch_printf("noisy-%d", i)});
    cr_assert_eq(process_count_log(broker, "\"noisy-"), 100);

    fake_clock_advance(61 * 1000);
    be_refused(broker, (struct wire_connect){.id = "noisy-again"});
    expect_line(broker, "\"noisy-again\".*\\(2900 lines like this were left out\\)$");

    for (int i = 0; i < 200; i++)
        be_refused(broker, (struct wire_connect){.id = scratch_printf("noisy-%d", i)});
    be_refused(broker, (struct wire_connect){.id = "quiet", .user = "ann", .password = "wrong"});
    cr_assert_eq(process_count_log(broker, "\"quiet\""), 1);
    process_stop(broker);
}

Test(log, at_debug_every_refused_device_of_one_host_is_named)
{
    struct process *broker = stage_start(
        9, WORDS("--password-file", password_file(), "--threads", "1", "--log-level", "debug"));
    for (int i = 0; i < 150; i++)
        be_refused(broker, (struct wire_connect){.id = scratch_printf("lamp-%d", i)});
    process_stop(broker);
    cr_assert_eq(process_count_log(broker, "\"lamp-"), 150);
}

Test(log, the_level_chooses_the_lines_and_a_reload_changes_it)
{
    const char *config = scratch_file("log-level warning\n");
    struct process *broker = stage_start(9, WORDS("--config", config));
    device_disconnect(device_connect(broker->port, "before"));
    be_refused(broker, (struct wire_connect){.id = "", .keep_session = true});
    cr_assert_eq(rename(scratch_file("log-level info\n"), config), 0);
    process_signal(broker, SIGHUP);
    process_await_log(broker, "reloaded");
    device_disconnect(device_connect(broker->port, "after"));
    process_stop(broker);
    cr_assert_eq(process_count_log(broker, "\"before\""), 0);
    cr_assert_eq(process_count_log(broker, "an empty client id"), 1);
    cr_assert_eq(process_count_log(broker, "\"after\""), 2);
    cr_assert_eq(process_count_log(broker, "needs a restart"), 0);
}

/* The command line, the ready line, signals and the trace: the same in all nine. */
#include "subject.h"

#include <regex.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* Runs it with flags that should make it end by itself. */
static struct process *run_to_its_end(const char *const *flags)
{
    struct recorder *run = recorder_start(subject_path(), flags, NULL);
    marker_watch(run);
    for (struct deadline deadline = deadline_start(); !process_has_ended(run->process);) {
        expect(!deadline_has_passed(deadline), "given %s %s, it should exit, but it keeps running",
               flags[0], flags[1] ? flags[1] : "alone");
        deadline_sleep_ms(2);
    }
    return run->process;
}

static void expect_one_line_refusal(const char *const *flags, const char *names)
{
    struct process *run = run_to_its_end(flags);
    const char *given = scratch_printf("given %s %s", flags[0], flags[1] ? flags[1] : "alone");
    expect(run->status > 0 && !run->signalled, "%s, it should exit with an error, but it %s", given,
           process_describe_state(run));
    expect(process_count_log(run, "") == 1 && process_count_log(run, names) == 1,
           "%s, it should write one line that names %s to stderr, but it wrote \"%.300s\"", given,
           names, process_log(run));
    expect(*process_output(run) == '\0',
           "%s, it should write nothing to stdout, but wrote \"%.300s\"", given,
           process_output(run));
}

static const char *output_for(const char *flag)
{
    struct process *run = run_to_its_end(WORDS(flag));
    expect(run->status == 0, "given %s, it should exit with status 0, but it %s", flag,
           process_describe_state(run));
    return process_output(run);
}

static int connect_to(const char *address, const struct process *server)
{
    const int fd = tcp_try_connect(address, server->port);
    expect(fd >= 0,
           "we passed --bind %s, and connecting to that address on port %u failed: %s. Does your "
           "server bind the address that it is given? It printed \"%.100s\"",
           address, server->port, strerror(-fd), process_output(server));
    return fd;
}

Test(flags, help_names_every_common_flag_and_version_is_one_line)
{
    const char *help = output_for("--help");
    for (const char *const *flag = WORDS("--port", "--bind", "--mode", "--backlog", "--trace");
         *flag != NULL; flag++)
        expect(strstr(help, *flag),
               "expected --help to name %s on stdout, but it printed \"%.600s\"", *flag, help);

    const char *line = output_for("--version");
    expect(strlen(line) > 1 && strchr(line, '\n') == line + strlen(line) - 1,
           "expected --version to print one line, but it printed \"%.300s\"", line);
}

Test(flags, a_bad_flag_gets_one_line_that_names_it)
{
    expect_one_line_refusal(WORDS("--colour"), "--colour");
    expect_one_line_refusal(WORDS("--port"), "--port");
    expect_one_line_refusal(WORDS("--port", "65536"), "--port");
    expect_one_line_refusal(WORDS("--port", "80x"), "--port");
    expect_one_line_refusal(WORDS("--mode", "http"), "--mode");
    expect_one_line_refusal(WORDS("--backlog", "-1"), "--backlog");
    expect_one_line_refusal(WORDS("--bind", "300.0.0.1"), "--bind");
    expect_one_line_refusal(WORDS("--threads", "many"), "--threads");
}

Test(flags, a_busy_port_gets_one_line_that_names_the_cure)
{
    uint16_t port;
    tcp_listen(&port);
    expect_one_line_refusal(WORDS("--port", scratch_printf("%u", port)), "--port");
}

Test(flags, it_listens_on_loopback_only_in_its_own_default_mode)
{
    struct process *server = marker_start(subject_path(), WORDS("--backlog", "16"), NULL)->process;
    const char *line = scratch_printf("listening on 127.0.0.1:%u\n", server->port);
    const char *both = scratch_printf("%slistening on [::1]:%u\n", line, server->port);
    const char *output = process_output(server);
    expect(
        strcmp(output, line) == 0 || strcmp(output, both) == 0,
        "expected \"listening on 127.0.0.1:%u\" and nothing else on stdout, but found \"%.300s\"",
        server->port, output);
    if (subject_stage() == 9)
        device_connect(server->port, "default");
    else
        echo_connect(server);
    subject_stop(server);
}

Test(flags, it_binds_ipv6)
{
    if (access("/proc/net/if_inet6", R_OK) != 0)
        cr_skip_test("this machine has no IPv6");
    struct process *server = subject_start("echo", WORDS("--bind", "::1"), NULL);
    echo_word(connect_to("::1", server), "six");
    subject_stop(server);
}

Test(flags, it_restarts_on_its_port_at_once)
{
    /* On an address of our own, no other test's connection can take the port meanwhile. */
    const char *address = scratch_printf("127.9.%d.%d", getpid() / 250 % 250, getpid() % 250 + 1);
    struct process *server = subject_start("echo", WORDS("--bind", address), NULL);
    const int fd = connect_to(address, server);
    echo_word(fd, "first");
    subject_stop(server);
    tcp_expect_closed(fd);

    const char *port = scratch_printf("%u", server->port);
    struct process *again = subject_start("echo", WORDS("--bind", address, "--port", port), NULL);
    echo_word(connect_to(address, server), "second");
    subject_stop(again);
}

/* kill() takes any thread's id for its process, and offers the signal to that thread first. */
static void expect_clean_exit(int signal_number, const char *name, bool to_last_thread)
{
    struct process *server = subject_start_echo();
    echo_connect(server);
    marker_await_asleep(subject_recorder());
    server->stop_asked_ms = deadline_now_ms();
    harness_must(kill(to_last_thread ? usage_last_thread(server) : server->pid, signal_number),
                 "kill");
    for (struct deadline deadline = deadline_start();
         !process_has_ended(server) && !deadline_has_passed(deadline);)
        deadline_sleep_ms(2);
    expect(server->ended && server->status == 0,
           "we sent %s%s with a client connected, and expected your server to exit with status 0, "
           "but it %s",
           name, to_last_thread ? " to its newest thread" : "", process_describe_state(server));
}

Test(flags, it_exits_0_on_sigterm_and_sigint_whichever_thread_is_offered_them)
{
    expect_clean_exit(SIGTERM, "SIGTERM", false);
    expect_clean_exit(SIGINT, "SIGINT", false);
    expect_clean_exit(SIGTERM, "SIGTERM", true);
}

Test(flags, it_raises_its_descriptor_limit)
{
    const struct process_limits limits = {.descriptors = 500, .soft_descriptors = 40};
    struct process *server = subject_start("echo", NULL, &limits);
    echo_connect(server);
    struct rlimit limit;
    harness_must(prlimit(server->pid, RLIMIT_NOFILE, NULL, &limit), "prlimit");
    expect(limit.rlim_cur == limit.rlim_max,
           "we started it with a soft limit of 40 descriptors and a hard one of 500, and expected "
           "it to raise the first with setrlimit, but that is %u",
           (unsigned)limit.rlim_cur);
    for (int i = 0; i < 100; i++)
        echo_connect(server);
    subject_stop(server);
}

Test(flags, the_trace_narrates_a_client_in_the_common_form)
{
    struct process *server = subject_start("mqtt", WORDS("--trace"), NULL);
    struct device *device = device_connect(server->port, "line\nbreak");
    device_subscribe(device, "a/+", 0);
    device_unsubscribe(device, "a/+");
    device_publish(device, "t", "x", 1);
    device_disconnect(device);
    close(device->fd);
    process_await_log(server, " close ");
    subject_stop(server);

    for (const char *const *verb = WORDS("wait", "accept", "read", "packet", "write", "close");
         *verb != NULL; verb++) {
        regex_t form;
        const char *pattern = scratch_printf("^ *[0-9]+\\.[0-9]{6} [a-z0-9-]+ +%s +[^ ]", *verb);
        expect(regcomp(&form, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) == 0,
               "regcomp failed");
        expect(regexec(&form, process_log(server), 0, NULL, 0) == 0,
               "expected a trace line like \"0.001234 main %s ...\", but found none", *verb);
        regfree(&form);
    }
    for (const char *const *packet = WORDS(": SUBSCRIBE \"a/+\"", ": UNSUBSCRIBE \"a/+\"",
                                           ": PUBLISH \"t\", QoS 1, 1 bytes");
         *packet != NULL; packet++)
        expect(strstr(process_log(server), *packet),
               "expected a trace line with %s, but found none", *packet);
    expect(!strstr(process_log(server), "\nbreak"),
           "we sent a client id with a line break in it, and it began a new line of your log");
}

/* Servers whose stderr is a pipe, which the test reads only when it chooses to. */
#include "harness/harness.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SMALLEST_PIPE = 4096,
    CAUSED_LINES = 150, /* more than that pipe holds */
    MAX_LOG = 64 << 10,
};

struct piped {
    struct process *server;
    int log;
};

static struct piped start_piped(int stage)
{
    const char *path = scratch_printf("%s/log", scratch_folder());
    harness_must(mkfifo(path, S_IRUSR | S_IWUSR), "mkfifo");
    struct piped piped = {.log = (int)harness_must(open(path, O_RDONLY | O_NONBLOCK), "open")};
    harness_must(fcntl(piped.log, F_SETPIPE_SZ, SMALLEST_PIPE), "F_SETPIPE_SZ");
    piped.server = process_start(
        "sh",
        WORDS("-c", "exec \"$0\" --mode mqtt --port 0 2>\"$1\"", stage_server_path(stage), path),
        NULL);
    piped.server->port = process_await_port(piped.server, 0);
    return piped;
}

static int connect_from(uint32_t host, uint16_t port)
{
    const struct sockaddr_in from = {.sin_family = AF_INET, .sin_addr = {htonl(host)}};
    const struct sockaddr_in to = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int fd = (int)harness_must(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
    harness_must(bind(fd, (const struct sockaddr *)&from, sizeof from), "bind");
    harness_must(connect(fd, (const struct sockaddr *)&to, sizeof to), "connect");
    harness_must(fcntl(fd, F_SETFL, O_NONBLOCK), "fcntl");
    return fd;
}

/* Each of these connections breaks a rule, and gets a line that cites it. Each comes from its own
 * loopback address, because the broker limits repeated lines about one host. */
static void cause_lines(const struct process *server)
{
    for (uint32_t i = 0; i < CAUSED_LINES; i++) {
        struct device *device = device_on(connect_from(INADDR_LOOPBACK + i, server->port));
        device_send_hex(device, "c0 00");
        tcp_expect_closed(device->fd);
    }
}

/* Reads until the server has exited. */
static char *read_log(struct piped piped, char *text)
{
    size_t length = strlen(text);
    for (ssize_t count = 1; count > 0; length += (size_t)count) {
        tcp_await(piped.log, POLLIN, "the rest of the log");
        count = harness_must(read(piped.log, text + length, MAX_LOG - length - 1), "read");
    }
    process_expect_success(piped.server);
    return text;
}

static long count_caused_lines(const char *log)
{
    long count = 0;
    for (; (log = strstr(log, "[MQTT-3.1.0-1]")) != NULL; log++)
        count++;
    return count;
}

static long count_dropped_lines(char *log)
{
    long count = 0;
    for (char *rest, *line = strtok_r(log, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (strstr(line, "log lines were dropped") != NULL)
            count += strtol(line, NULL, 10);
    }
    return count;
}

Test(log, a_pipe_that_nobody_reads_stops_neither_the_service_nor_the_exit)
{
    struct piped all[9];
    for (int i = 0; i < 9; i++) {
        all[i] = start_piped(i + 1);
        cause_lines(all[i].server);
        device_ping(device_connect(all[i].server->port, "bystander"));
        process_signal(all[i].server, SIGTERM);
    }
    for (int i = 0; i < 9; i++)
        process_expect_success(all[i].server);
}

Test(log, the_first_seven_stages_count_each_line_that_they_drop)
{
    for (int stage = 1; stage <= 7; stage++) {
        const struct piped piped = start_piped(stage);
        char *log = scratch_allocate(MAX_LOG);
        cause_lines(piped.server);
        harness_must(read(piped.log, log, SMALLEST_PIPE), "read");
        process_signal(piped.server, SIGTERM);
        const long written = count_caused_lines(read_log(piped, log));
        cr_assert_lt(written, CAUSED_LINES);
        cr_assert_eq(written + count_dropped_lines(log), CAUSED_LINES, "stage %d", stage);
    }
}

Test(queued_log, lines_that_are_waiting_at_the_exit_reach_a_reader)
{
    for (int stage = 8; stage <= 9; stage++) {
        const struct piped piped = start_piped(stage);
        cause_lines(piped.server);
        process_signal(piped.server, SIGTERM);
        cr_assert_eq(count_caused_lines(read_log(piped, scratch_allocate(MAX_LOG))), CAUSED_LINES);
    }
}

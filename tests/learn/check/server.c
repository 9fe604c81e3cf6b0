/* Until step 01.6 a program cannot say which port it has, so the check chooses one for it. */
#include "learn/check/check.h"

#include <arpa/inet.h>
#include <string.h>
#include <unistd.h>

/* These lie below the ports that the kernel hands out, so no other check's client takes one. */
enum {
    FIRST_PORT = 20000,
    PORT_COUNT = 10000
};

/* A program that writes to its log or to stderr without end must not fill the disk. */
static const rlim_t MOST_FILE_BYTES = 64 << 20;

static struct recorder *recorder;
static struct process *process; /* NULL once the check has ended it */

static void tell_start(const char *const *flags)
{
    const char *line = "server";
    for (; *flags; flags++)
        line = scratch_printf("%s %s", line, **flags == '/' ? "DIR" : *flags);
    story_add("It starts `%s`.", line);
}

static bool is_free(uint16_t port)
{
    int fd = (int)harness_must(socket(AF_INET, SOCK_STREAM, 0), "socket");
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    bool bound = bind(fd, (struct sockaddr *)&address, sizeof address) == 0;
    close(fd);
    return bound;
}

static uint16_t choose_port(void)
{
    for (int i = 0; i < PORT_COUNT; i++) {
        uint16_t port = (uint16_t)(FIRST_PORT + (getpid() + i * 101) % PORT_COUNT);
        if (is_free(port))
            return port;
    }
    harness_fail("this machine has no free port");
}

struct recorder *server_launch(uint16_t port)
{
    const char *const *flags = WORDS("--port", scratch_printf("%u", port));
    tell_start(flags);
    recorder = recorder_start(check_program("address"), flags,
                              &(struct process_limits){.file_bytes = MOST_FILE_BYTES});
    marker_watch(recorder);
    process = recorder->process;
    process->port = port;
    return recorder;
}

struct recorder *server_start_on(uint16_t port)
{
    server_launch(port);
    for (struct deadline deadline = deadline_start();;) {
        bool ended = process_has_ended(process);
        bool listens = calls_count(recorder, CALL_LISTEN, DESCRIPTOR_LISTENER) > 0;
        if (ended)
            harness_fail(listens ? "Your program called listen, and then ended. It must stay."
                                 : "Your program ended before it listened.");
        if (listens)
            return recorder;
        deadline_pause(deadline, "your program to call listen on a TCP socket");
    }
}

struct recorder *server_start_limited(const char *const *flags, struct process_limits limits)
{
    if (!check_has_reached("01.6"))
        return server_start_on(choose_port());
    tell_start(process_join_words(WORDS("--port", "0"), flags));
    limits.file_bytes = MOST_FILE_BYTES;
    recorder = marker_start(check_program("address"), flags, &limits);
    process = recorder->process;
    return recorder;
}

struct recorder *server_start(const char *const *flags)
{
    return server_start_limited(flags, (struct process_limits){0});
}

struct recorder *server_start_broker(const char *folder)
{
    return server_start(
        process_join_words(WORDS("--mode", "mqtt"), folder ? WORDS("--data-dir", folder) : NULL));
}

struct process *server_start_for_races(const char *const *flags)
{
    if (access(check_program("thread"), X_OK) < 0)
        check_skip("ThreadSanitizer does not work on this machine");
    story_add("It builds your program with ThreadSanitizer.");
    tell_start(process_join_words(WORDS("--port", "0"), flags));
    recorder = NULL;
    process = process_start_server(check_program("thread"), flags,
                                   &(struct process_limits){.folder = scratch_folder()});
    return process;
}

uint16_t server_port(void)
{
    return process->port;
}

struct recorder *server_recorder(void)
{
    return recorder;
}

void server_pause(void)
{
    story_add("It freezes your server, as a busy machine might.");
    marker_pause(recorder);
}

void server_resume(void)
{
    story_add("It lets your server go on.");
    process_resume(process);
}

void server_await_asleep(void)
{
    if (!marker_await_asleep(recorder))
        harness_fail("Your server has nothing to do, and yet it does not go to sleep.");
}

void server_expect_log(const char *text, size_t count)
{
    const char *wanted = *text ? scratch_printf("a line on stderr that holds \"%.*s\"",
                                                (int)strcspn(text, "\n"), text)
                               : "a whole line on stderr that says what has happened";
    for (struct deadline deadline = deadline_start(); process_count_log(process, text) < count;) {
        if (process_has_ended(process))
            harness_fail("Your server ended while the check waited for %s.", wanted);
        deadline_pause(deadline, wanted);
    }
}

void server_crash(void)
{
    story_add("It ends your server with kill -9.");
    process_kill(process);
    process = NULL;
}

int server_stop(int signal_number)
{
    story_add("It sends your server signal %d (%s).", signal_number, strsignal(signal_number));
    process_signal(process, signal_number);
    int status = process_wait(process);
    process = NULL;
    return status;
}

void server_finish(void)
{
    if (!process || process->ended)
        return;
    if (recorder)
        marker_await_asleep(recorder);
    if (process_has_ended(process) || process_count_log(process, "Sanitizer") > 0) {
        process_wait(process);
        harness_fail("Your server did what was asked, but then it ended.");
    }
    process_kill(process);
}

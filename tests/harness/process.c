/* Starts, watches and stops programs. Only the test's own thread calls these. */
#include "harness/process.h"

#include "harness/child.h"
#include "harness/deadline.h"
#include "harness/fail.h"
#include "harness/fake_clock.h"
#include "harness/scratch.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SIGNALLED = 128,
    DESCRIBED_PROCESSES = 3
};

/* A sanitizer's report is long, and only a process that has ended has one. */
enum {
    RUNNING_LOG_BYTES = 1000,
    ENDED_LOG_BYTES = 8000
};

static struct process *latest;

static size_t count_words(const char *const *words)
{
    size_t count = 0;
    while (words && words[count])
        count++;
    return count;
}

const char *const *process_join_words(const char *const *first, const char *const *second)
{
    size_t first_count = count_words(first);
    size_t count = first_count + count_words(second);
    const char **words = scratch_allocate((count + 1) * sizeof *words);
    for (size_t i = 0; i < count; i++)
        words[i] = i < first_count ? first[i] : second[i - first_count];
    return words;
}

static bool apply_limits(const struct process_limits *limits)
{
    if (limits->folder && chdir(limits->folder) < 0)
        return false;
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) < 0)
        return false;
    if (limits->descriptors)
        descriptors.rlim_cur = descriptors.rlim_max = limits->descriptors;
    if (limits->soft_descriptors)
        descriptors.rlim_cur = limits->soft_descriptors;
    if (setrlimit(RLIMIT_NOFILE, &descriptors) < 0)
        return false;
    if (!limits->file_bytes)
        return true;
    struct rlimit file = {limits->file_bytes, limits->file_bytes};
    return signal(SIGXFSZ, SIG_IGN) != SIG_ERR && setrlimit(RLIMIT_FSIZE, &file) == 0;
}

/* Runs in the child. The server must not keep the test's own sockets open. */
static bool prepare_child(const void *limits)
{
#ifdef __GLIBC__
    closefrom(STDERR_FILENO + 1);
#else /* musl has no function for this */
    if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0) < 0)
        return false;
#endif
    return !limits || apply_limits(limits);
}

static int open_for_appending(const char *path)
{
    return (int)harness_must(open(path, O_WRONLY | O_APPEND | O_CLOEXEC), path);
}

static const char *path_to_execute(const char *path, const struct process_limits *limits)
{
    return limits && limits->folder && strchr(path, '/') ? scratch_absolute_path(path) : path;
}

struct process *process_start(const char *path, const char *const *arguments,
                              const struct process_limits *limits)
{
    struct process *process = scratch_allocate(sizeof *process);
    process->path = scratch_printf("%s", path);
    process->words = process_join_words(WORDS(path_to_execute(path, limits)), arguments);
    process->output_path = scratch_file("");
    process->log_path = scratch_file("");
    const struct child_setup setup = {.words = process->words,
                                      .output_fd = open_for_appending(process->output_path),
                                      .log_fd = open_for_appending(process->log_path),
                                      .prepare = prepare_child,
                                      .context = limits};
    process->pid = (pid_t)harness_must(child_start(&setup), "fork");
    close(setup.output_fd);
    close(setup.log_fd);
    process->earlier = latest;
    latest = process;
    return process;
}

struct process *process_run(const char *path, const char *const *arguments)
{
    struct process *process = process_start(path, arguments, NULL);
    process_wait(process);
    return process;
}

struct process *process_start_server(const char *path, const char *const *flags,
                                     const struct process_limits *limits)
{
    struct process *server =
        process_start(path, process_join_words(WORDS("--port", "0"), flags), limits);
    server->port = process_await_port(server, 0);
    return server;
}

/* Returns 0 while that line is not yet whole. */
static uint16_t find_port(const struct process *process, size_t index)
{
    FILE *output = fopen(process->output_path, "re");
    if (!output)
        harness_fail("cannot read %s", process->output_path);
    char address[CHILD_ADDRESS_SIZE];
    const char *colon = child_find_listener(output, index, address) ? strrchr(address, ':') : NULL;
    fclose(output);
    return colon ? (uint16_t)strtoul(colon + 1, NULL, 10) : 0;
}

uint16_t process_await_port(struct process *process, size_t index)
{
    for (struct deadline deadline = deadline_start();;) {
        uint16_t port = find_port(process, index);
        if (port)
            return port;
        if (process_has_ended(process))
            harness_fail("the server ended before it listened");
        deadline_pause(deadline, "\"listening on ADDR:PORT\" on stdout (was it flushed?)");
    }
}

char *process_output(const struct process *process)
{
    return scratch_read_file(process->output_path);
}

char *process_log(const struct process *process)
{
    return scratch_read_file(process->log_path);
}

size_t process_count_log(const struct process *process, const char *text)
{
    char *log = process_log(process);
    size_t count = 0;
    for (const char *line = log, *end; (end = strchr(line, '\n')); line = end + 1)
        count += memmem(line, (size_t)(end - line) + 1, text, strlen(text)) != NULL;
    scratch_free(log);
    return count;
}

void process_await_log(struct process *process, const char *text)
{
    process_await_log_count(process, text, 1);
}

void process_await_log_count(struct process *process, const char *text, size_t count)
{
    const char *wanted = scratch_printf("%zu log line(s) with \"%s\"", count, text);
    for (struct deadline deadline = deadline_start();;) {
        bool ended = process_has_ended(process);
        if (process_count_log(process, text) >= count)
            return;
        if (ended)
            harness_fail("the process ended without %s", wanted);
        deadline_pause(deadline, wanted);
    }
}

bool process_has_ended(struct process *process)
{
    if (!process->ended && child_has_ended(process->pid)) {
        int status = child_reap(process->pid);
        process->ended = true;
        process->signalled = WIFSIGNALED(status);
        process->status = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
    }
    return process->ended;
}

void process_signal(struct process *process, int signal_number)
{
    if (process_has_ended(process))
        harness_fail("the process has ended, and should still be running");
    if ((signal_number == SIGINT || signal_number == SIGTERM) && !process->stop_asked_ms)
        process->stop_asked_ms = deadline_now_ms();
    harness_must(kill(process->pid, signal_number), "kill");
}

void process_pause(struct process *process)
{
    process_signal(process, SIGSTOP);
    siginfo_t change;
    harness_must(waitid(P_PID, (id_t)process->pid, &change, WSTOPPED | WEXITED | WNOWAIT),
                 "waitid");
}

void process_resume(struct process *process)
{
    process_signal(process, SIGCONT);
}

int process_wait(struct process *process)
{
    for (struct deadline deadline = deadline_start(); !process_has_ended(process);)
        deadline_pause(deadline, "the process to end");
    return process->status;
}

void process_expect_success(struct process *process)
{
    if (process_wait(process) != 0)
        harness_fail("expected exit status 0, but it %s", process_describe_state(process));
}

void process_stop(struct process *process)
{
    process_signal(process, SIGTERM);
    for (struct deadline deadline = deadline_start(); !process_has_ended(process);) {
        fake_clock_tick();
        deadline_pause(deadline, "the process to end");
    }
    process_expect_success(process);
}

void process_kill(struct process *process)
{
    process_signal(process, SIGKILL);
    process_wait(process);
}

const char *process_describe_state(struct process *process)
{
    static const char *const names[] = {
        [SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",   [SIGILL] = "SIGILL",   [SIGTRAP] = "SIGTRAP",
        [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",   [SIGKILL] = "SIGKILL",
        [SIGUSR1] = "SIGUSR1", [SIGSEGV] = "SIGSEGV", [SIGPIPE] = "SIGPIPE", [SIGALRM] = "SIGALRM",
        [SIGTERM] = "SIGTERM", [SIGXCPU] = "SIGXCPU", [SIGXFSZ] = "SIGXFSZ"};
    if (!process_has_ended(process))
        return "is running";
    if (!process->signalled)
        return scratch_printf("exited with status %d", process->status);
    const int number = process->status - SIGNALLED;
    const char *name = (size_t)number < sizeof names / sizeof *names ? names[number] : NULL;
    return scratch_printf("was killed by %s (%s)",
                          name ? name : scratch_printf("signal %d", number), strsignal(number));
}

const char *process_describe(struct process *process)
{
    const char *state = process_describe_state(process);
    const char *log = process_log(process);
    size_t length = strlen(log);
    size_t shown = process->ended ? ENDED_LOG_BYTES : RUNNING_LOG_BYTES;
    return scratch_printf("%s %s%s%s", process->path, state, length ? "; its log ends:\n" : "",
                          length > shown ? log + length - shown : log);
}

const char *process_describe_all(void)
{
    /* Reading a log can itself fail the test, which would come back here. */
    struct process *process = latest;
    latest = NULL;
    const char *text = "";
    for (int i = 0; process && i < DESCRIBED_PROCESSES; i++, process = process->earlier)
        text = scratch_printf("\n%s%s", process_describe(process), text);
    return text;
}

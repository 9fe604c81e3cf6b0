#include "subject.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 3000,
    LARGEST_FILE_BYTES = 32 * MIB, /* so that a log cannot fill the disk */
    SANITIZER_SPACE_KIB = 1 << 30
};

static struct recorder *recorder;
static enum provoke_mode current_mode;

const char *subject_results_folder(void)
{
    return getenv("NINESTEP_RESULTS");
}

static const char *run_name(void)
{
    const char *name = getenv("NINESTEP_RUN");
    if (name == NULL)
        harness_fail("run this suite through `make test` or `make check`");
    return name;
}

int subject_stage(void)
{
    return (int)strtol(run_name(), NULL, 10);
}

/* Every test comes here before it starts a program. */
const char *subject_path(void)
{
    const char *group = criterion_current_suite->name, *test = criterion_current_test->name;
    const char *results = subject_results_folder();
    marker_begin(scratch_printf("%s/%s", group, test),
                 scratch_printf("%s/README.md", stage_folder(subject_stage())),
                 scratch_printf("%s/replays/%s-%s",
                                results ? results : scratch_printf("build/check/%s", run_name()),
                                group, test));
    if (results)
        marker_give_up_after(PATIENCE_MS);
    return stage_server_path(subject_stage());
}

void subject_must_be(int first, int last)
{
    if (subject_stage() < first || subject_stage() > last)
        cr_skip_test(SUBJECT_OTHER_STAGE);
}

struct process *subject_start_unprotected(const char *mode, const char *const *flags,
                                          const struct process_limits *limits)
{
    const char *const *all = process_join_words(WORDS("--mode", mode), flags);
    if (subject_stage() >= 8)
        all = process_join_words(WORDS("--threads", "3"), all);
    if (strstr(run_name(), "edge") != NULL)
        all = process_join_words(WORDS("--trigger", "edge"), all);
    current_mode = strcmp(mode, "mqtt") == 0 ? PROVOKE_MQTT : PROVOKE_ECHO;
    struct process_limits bounded = limits ? *limits : (struct process_limits){0};
    bounded.file_bytes = LARGEST_FILE_BYTES;
    recorder = marker_start(subject_path(), all, &bounded);
    return recorder->process;
}

struct process *subject_start(const char *mode, const char *const *flags,
                              const struct process_limits *limits)
{
    struct process *server = subject_start_unprotected(mode, flags, limits);
    recorder_ignore_sigpipe(recorder);
    return server;
}

struct recorder *subject_recorder(void)
{
    return recorder;
}

/* SIGKILL gives a server that forks no chance to end its children, which would keep their
 * connections open. Only a kernel that is built to list a process's children has this file. */
static void kill_with_children(struct process *server)
{
    const char *path = scratch_printf("/proc/%d/task/%d/children", server->pid, server->pid);
    const char *children = access(path, R_OK) == 0 ? scratch_read_file(path) : "";
    process_kill(server);
    char *rest;
    for (long child; (child = strtol(children, &rest, 10)) > 0; children = rest)
        kill((pid_t)child, SIGKILL);
}

void subject_stop(struct process *server)
{
    if (subject_results_folder())
        kill_with_children(server);
    else
        process_stop(server);
}

void subject_require_faults(void)
{
    if (subject_results_folder())
        marker_require_sight(recorder);
}

void subject_try_bursts(void)
{
    if (subject_stage() >= 8)
        provoke_hand_offs(recorder, current_mode);
    else
        provoke_burst(recorder, current_mode);
}

void subject_try_streams(void)
{
    if (current_mode == PROVOKE_MQTT)
        provoke_split_packets(recorder);
    provoke_short_writes(recorder, current_mode);
    provoke_long_input(recorder, current_mode);
}

int subject_backlog(int most)
{
    const struct recording *recording = recorder_read(recorder);
    for (size_t i = 0; i < recording->count; i++) {
        const struct call *call = &recording->calls[i];
        if (call->action == CALL_LISTEN && call->argument >= 0 && call->argument < most)
            most = call->argument ? call->argument : 1;
    }
    return most;
}

/* A sanitizer reserves terabytes of address space. */
bool subject_is_sanitized(const struct process *server)
{
    return stage_is_sanitized() ||
           proc_number(server->pid, "status", "VmSize") > SANITIZER_SPACE_KIB;
}

/* The recorder's journal is shared memory, which only grows. */
long subject_peak_kib(const struct process *server)
{
    return usage_status(server, "VmHWM") - usage_status(server, "RssShmem");
}

struct process *subject_start_echo(void)
{
    return subject_start("echo", NULL, NULL);
}

struct process *subject_start_mqtt(void)
{
    return subject_start("mqtt", NULL, NULL);
}

void echo_word(int fd, const char *word)
{
    tcp_send_text(fd, word);
    tcp_expect_text(fd, word);
}

int echo_connect(const struct process *server)
{
    const int fd = tcp_connect(server->port);
    echo_word(fd, "hello");
    return fd;
}

void echo_stream(int fd, const uint8_t *data, size_t length, size_t sent)
{
    static uint8_t chunk[256 * 1024];
    for (size_t received = 0; received < length;) {
        const int ready =
            tcp_await(fd, sent < length ? POLLIN | POLLOUT : POLLIN, "the rest of the echo");
        if (ready & POLLOUT)
            sent += tcp_send_some(fd, data + sent, length - sent);
        if (!(ready & ~POLLOUT))
            continue;
        const size_t count = tcp_receive_some(fd, chunk, sizeof chunk);
        expect(count > 0, "the connection was closed after %zu of the %zu bytes of the echo",
               received, length);
        size_t same = 0;
        if (received + count <= sent && memcmp(chunk, data + received, count) == 0)
            same = count;
        while (same < count && received + same < sent && chunk[same] == data[received + same])
            same++;
        expect(same == count, "from byte %zu of the echo, expected %s but received %s",
               received + same, wire_show(data + received + same, sent - received - same),
               wire_show(chunk + same, count - same));
        received += count;
    }
}

size_t echo_send_until_blocked(const struct process *server, int fd, const uint8_t *data,
                               size_t length)
{
    size_t sent = 0;
    for (bool was_idle = false; sent < length;) {
        const size_t count = tcp_send_some(fd, data + sent, length - sent);
        if (count == 0 && was_idle)
            break;
        sent += count;
        was_idle = count == 0;
        if (was_idle)
            usage_await_idle(server);
    }
    return sent;
}

void expect_granted(struct device *device, const char *filter, uint8_t asked, uint8_t granted)
{
    const uint8_t code = device_subscribe(device, filter, asked);
    expect(code == granted,
           "we subscribed to %s at QoS %u, and expected SUBACK code %u, but got %u", filter, asked,
           granted, code);
}

struct device *mqtt_subscriber(const struct process *server, const char *filter)
{
    static int count;
    struct device *device = device_connect(server->port, scratch_printf("subscriber%d", ++count));
    expect_granted(device, filter, 0, 0);
    return device;
}

void expect_growth_below(const struct process *server, long before_kib, long mebibytes)
{
    const long grown = (subject_peak_kib(server) - before_kib) / 1024;
    expect(grown < mebibytes || subject_is_sanitized(server),
           "expected your server to grow by less than %ld MiB, but it grew by %ld MiB", mebibytes,
           grown);
}

/* A worker that has stopped turning. The test holds its thread as a debugger would, in the middle
 * of a turn, and later lets it go. */
#include "viewer.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static pid_t worker;

static pid_t find_thread(const char *name)
{
    DIR *threads = proc_open(broker->pid, "task");
    struct proc_thread thread = {0};
    for (pid_t id; strcmp(thread.name, name) != 0; proc_read_thread(broker->pid, id, &thread)) {
        id = proc_next(threads);
        cr_assert_geq(id, 0, "the broker has no thread named %s", name);
    }
    closedir(threads);
    return thread.id;
}

/* Lets the worker run up to its next system call, or out of it, and says which call that is. */
static long step_to_next_call(void)
{
    harness_must(ptrace(PTRACE_SYSCALL, worker, NULL, NULL), "PTRACE_SYSCALL");
    harness_must(waitpid(worker, NULL, __WALL), "waitpid");
    const char *path = scratch_printf("/proc/%d/task/%d/syscall", broker->pid, worker);
    return strtol(scratch_read_file(path), NULL, 10);
}

static void start_and_stick(void)
{
    broker = stage_start(9, WORDS("--http-port", "0", "--threads", "1"));
    http_port = process_await_port(broker, 1);
    struct device *device = device_connect(broker->port, "rude");
    usage_await_idle(broker);
    worker = find_thread("worker-1");
    harness_must(ptrace(PTRACE_SEIZE, worker, NULL, NULL), "PTRACE_SEIZE");
    harness_must(ptrace(PTRACE_INTERRUPT, worker, NULL, NULL), "PTRACE_INTERRUPT");
    harness_must(waitpid(worker, NULL, __WALL), "waitpid");
    device_send_hex(device, "00 00");
    while (step_to_next_call() != SYS_recvfrom)
        continue;
    viewer_await("/api/status", "\"waiting_ratio\":0.0000,");
}

static void release(void)
{
    harness_must(ptrace(PTRACE_DETACH, worker, NULL, NULL), "PTRACE_DETACH");
}

Test(stuck, healthz_says_so_lists_give_up_and_both_recover)
{
    start_and_stick();
    const int out = viewer_ask("/api/clients");
    const int waiting = viewer_ask("/api/delayed");
    viewer_await("/healthz", "worker-1 is stuck\n");
    cr_assert_eq(viewer_reply(viewer_ask("/healthz")).status, 503);
    after(viewer_get("/api/status"), "\"name\":\"worker-1\",\"stuck\":true");
    after(viewer_reply(out).body, "no list within 10 seconds");
    cr_assert_eq(viewer_reply(waiting).status, 503);

    release();
    viewer_await("/healthz", "ok\n");
    cr_assert_geq(
        json_number(json_loop(viewer_get("/api/status"), "worker-1"), "longest_turn_seconds"), 10);
    cr_assert_eq(json_number(viewer_get("/api/clients"), "total"), 0);
    process_stop(broker);
}

Test(stuck, stopping_waits_for_a_scan_that_is_out)
{
    start_and_stick();
    const int out = viewer_ask("/api/clients");
    tcp_half_close(out); /* which must not cost it the answer */
    viewer_ask("/api/queues");
    viewer_get("/metrics");
    process_signal(broker, SIGTERM);
    cr_assert_not(tcp_readable_within(out, 300));
    release();
    cr_assert_eq(viewer_reply(out).status, 200);
    process_expect_success(broker);
}

/* The readings of proc.h, for a process that must exist. */
#include "harness/usage.h"

#include "harness/deadline.h"
#include "harness/fail.h"
#include "harness/proc.h"
#include "harness/scratch.h"

#include <math.h>

/* Idle is under 1% of a CPU for a fifth of a second. */
enum {
    IDLE_WINDOW_MS = 200,
    IDLE_CPU_US = 2000
};

long usage_status(const struct process *process, const char *field)
{
    double number = proc_number(process->pid, "status", field);
    if (isnan(number))
        harness_fail("the process has no %s in /proc", field);
    return (long)number;
}

int64_t usage_cpu_us(const struct process *process)
{
    double nanoseconds = proc_cpu(process->pid);
    if (isnan(nanoseconds))
        harness_fail("the process has no CPU clock");
    return (int64_t)nanoseconds / 1000;
}

static DIR *open_folder(const struct process *process, const char *name)
{
    DIR *folder = proc_open(process->pid, name);
    if (!folder)
        harness_fail("the process has no %s in /proc", name);
    return folder;
}

pid_t usage_last_thread(const struct process *process)
{
    DIR *threads = open_folder(process, "task");
    pid_t last = 0;
    for (pid_t id; (id = proc_next(threads)) >= 0;)
        last = id > last ? id : last;
    closedir(threads);
    return last;
}

size_t usage_descriptors(const struct process *process)
{
    DIR *descriptors = open_folder(process, "fd");
    size_t count = 0;
    while (proc_next(descriptors) >= 0)
        count++;
    closedir(descriptors);
    if (count == 0) /* not even stdout */
        harness_fail("the process has ended, and should still be running");
    return count;
}

void usage_await_descriptors(const struct process *process, size_t count)
{
    size_t open_now;
    for (struct deadline deadline = deadline_start();
         (open_now = usage_descriptors(process)) != count;)
        deadline_pause(deadline, scratch_printf("%zu open descriptors, not %zu", count, open_now));
}

static bool is_runnable(const struct process *process)
{
    DIR *threads = open_folder(process, "task");
    bool runnable = false;
    struct proc_thread thread;
    for (pid_t id; !runnable && (id = proc_next(threads)) >= 0;)
        runnable = proc_read_thread(process->pid, id, &thread) && thread.state == 'R';
    closedir(threads);
    return runnable;
}

void usage_await_idle(const struct process *process)
{
    for (struct deadline deadline = deadline_start();;) {
        int64_t before = usage_cpu_us(process);
        deadline_sleep_ms(IDLE_WINDOW_MS);
        int64_t used = usage_cpu_us(process) - before;
        if (used < IDLE_CPU_US && !is_runnable(process))
            return;
        deadline_pause(deadline,
                       scratch_printf("the process to sleep: it spins, using %d%% of a CPU",
                                      (int)(used / IDLE_WINDOW_MS / 10)));
    }
}

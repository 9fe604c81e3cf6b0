/* The metrics of a run, from the readings of harness/proc.h. See usage.h. */
#include "run/usage.h"

#include "base/base.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* smaps_rollup counts pages; the figures in `status` are estimates that can lag by many pages. */
double usage_memory(pid_t pid)
{
    return proc_number(pid, "smaps_rollup", "Anonymous") * 1024;
}

double usage_thread_count(pid_t pid)
{
    return proc_number(pid, "status", "Threads");
}

double usage_own_queueing(void)
{
    char line[96];
    proc_field("/proc/thread-self/schedstat", "", line, sizeof line);
    const char *second_field = strchr(line, ' ');
    return second_field == NULL ? NAN : strtod(second_field, NULL);
}

double usage_switches(pid_t pid)
{
    DIR *threads = proc_open(pid, "task");
    if (threads == NULL)
        return NAN;
    double total = 0;
    for (pid_t id; (id = proc_next(threads)) >= 0;) {
        double switches = proc_number(id, "status", "voluntary_ctxt_switches") +
                          proc_number(id, "status", "nonvoluntary_ctxt_switches");
        total += isnan(switches) ? 0 : switches;
    }
    closedir(threads);
    return total;
}

size_t usage_threads(pid_t pid, struct proc_thread *threads, size_t capacity)
{
    DIR *folder = proc_open(pid, "task");
    if (folder == NULL)
        return 0;
    size_t count = 0;
    for (pid_t id; count < capacity && (id = proc_next(folder)) >= 0;)
        count += proc_read_thread(pid, id, &threads[count]) ? 1 : 0;
    closedir(folder);
    return count;
}

void usage_await_rest(pid_t pid)
{
    /* A running thread's CPU time advances once a tick, and a tick is 10 ms at most. */
    const int64_t interval = 11 * MILLISECOND;
    int64_t deadline = clock_now() + 2 * SECOND;
    for (bool busy = pid != 0; busy && clock_now() < deadline;) {
        double before = proc_cpu(pid);
        clock_sleep(interval);
        busy = proc_cpu(pid) - before > (double)interval / 20;
    }
}

/* Both judgments count the server's own CPU time and sample its threads' states. Time in which it
 * only queued for a CPU counts for nothing, so a busy machine delays a verdict and never changes
 * it.
 */
#include "marker/activity.h"

#include "harness/proc.h"

enum {
    SAMPLE_MS = 5,
    HOPELESS_SAMPLE_MS = 40,
    HOPELESS_REST_SAMPLES = 6
};

static bool is_at_rest(struct process *server)
{
    DIR *threads = process_has_ended(server) ? NULL : proc_open(server->pid, "task");
    if (!threads)
        return true;
    bool busy = false;
    struct proc_thread thread;
    for (pid_t id; !busy && (id = proc_next(threads)) >= 0;)
        busy = proc_read_thread(server->pid, id, &thread) &&
               (thread.state == 'R' || thread.state == 'D');
    closedir(threads);
    return !busy;
}

static double cpu_ms(const struct process *server)
{
    return proc_cpu(server->pid) / 1e6;
}

bool activity_await_rest(struct process *server, int milliseconds, int spin_ms)
{
    const double cpu_before = cpu_ms(server);
    const struct deadline deadline = deadline_start();
    for (int rested = 0; rested <= milliseconds; deadline_sleep_ms(SAMPLE_MS)) {
        if (process_has_ended(server))
            return true;
        if (is_at_rest(server))
            rested += SAMPLE_MS;
        else if (cpu_ms(server) - cpu_before > spin_ms || deadline_left_ms(deadline) == 0)
            return false;
        else
            rested = rested > 4 * SAMPLE_MS ? rested - 4 * SAMPLE_MS : 0; /* a timer may tick */
    }
    return true;
}

bool activity_is_hopeless(struct process *server, struct deadline wait, int milliseconds)
{
    static int64_t wait_began_ms, sampled_ms;
    static double cpu_before;
    static int rested_samples;

    const int64_t now = deadline_now_ms();
    if (wait.began_ms != wait_began_ms) {
        wait_began_ms = wait.began_ms;
        sampled_ms = now;
        cpu_before = cpu_ms(server);
        rested_samples = 0;
    }
    if (now - sampled_ms < HOPELESS_SAMPLE_MS)
        return false;
    sampled_ms = now;
    rested_samples = is_at_rest(server) ? rested_samples + 1 : 0;
    const bool rested = rested_samples >= HOPELESS_REST_SAMPLES;
    if (rested && server->ended)
        return true;
    return now - wait.began_ms >= milliseconds &&
           (rested || cpu_ms(server) - cpu_before > milliseconds / 3.0);
}

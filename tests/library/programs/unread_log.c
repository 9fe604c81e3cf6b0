/* A program that behaves as ninemq does, stops a broker and goes on, while nobody reads its stderr.
 * Exits 0 if its log still does not wait for the reader, as it may only once the process is ending.
 *
 * A log that waits takes two thousand naps before it gives up. So we count how often this thread
 * goes to sleep, which does not depend on the machine's speed. */
#include "harness/harness.h"

#include <ninemq.h>

#include <sys/resource.h>
#include <unistd.h>

enum {
    LINE_BYTES = 200,
    LINES = 10000, /* more than the pipe and the log's queue hold together */
    MOST_SLEEPS = 1000,
};

static long sleeps_so_far(void)
{
    struct rusage usage;
    harness_must(getrusage(RUSAGE_THREAD, &usage), "getrusage");
    return usage.ru_nvcsw;
}

static long sleeps_while_logging_to_an_unread_pipe(void)
{
    int ends[2];
    const int real_stderr = dup(STDERR_FILENO);
    harness_must(real_stderr, "dup");
    harness_must(pipe(ends), "pipe");
    harness_must(dup2(ends[1], STDERR_FILENO), "dup2");

    const long before = sleeps_so_far();
    for (int i = 0; i < LINES; i++)
        ninemq_log("%0*d", LINE_BYTES, i);
    const long sleeps = sleeps_so_far() - before;

    close(ends[0]); /* the log's thread is stuck in a write, which this ends */
    harness_must(dup2(real_stderr, STDERR_FILENO), "dup2");
    return sleeps;
}

int main(void)
{
    struct ninemq *broker = NULL;
    if (ninemq_prepare_process() != 0 ||
        ninemq_start(&broker, 2, (char *[]){"unread", "--port=0"}, NULL) != 0 ||
        ninemq_stop(broker) != 0)
        harness_fail("the broker did not start and stop");
    ninemq_free(broker);

    const long sleeps = sleeps_while_logging_to_an_unread_pipe();
    if (sleeps > MOST_SLEEPS)
        harness_fail("the log waited for its reader: it slept %ld times", sleeps);
    return 0;
}

#include "class/contain.h"

#include "class/family.h"
#include "harness/child.h"
#include "harness/deadline.h"
#include "harness/fail.h"
#include "harness/scratch.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_PROCESSES = 300,
    MOST_MEMORY_MIB = 4096,
    MOST_FILE_MIB = 64,
    MOST_SCRATCH_MIB = 1024,
    MIB = 1024 * 1024,
    WATCH_MS = 50
};

volatile sig_atomic_t contain_is_interrupted;

static void note_signal(int number)
{
    contain_is_interrupted = number;
}

void contain_catch_signals(void)
{
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        harness_must(sigaction(numbers[i], &(struct sigaction){.sa_handler = note_signal}, NULL),
                     "sigaction");
}

/* Runs in the child. In a session of its own, kill(0, ...) cannot reach the marker, and a lower
 * priority lets the marker act even when the student's processes want every CPU. */
static bool confine(const void *scratch)
{
    const struct rlimit file = {MOST_FILE_MIB * MIB, MOST_FILE_MIB * MIB};
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 5);
    return setsid() >= 0 && setenv("TMPDIR", scratch, true) == 0 &&
           setrlimit(RLIMIT_FSIZE, &file) == 0 && setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0;
}

static int64_t scratch_bytes, largest_file_bytes; /* nftw passes no context */

static int add_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)path;
    (void)place;
    int64_t bytes = type == FTW_F ? (int64_t)status->st_blocks * 512 : 0;
    scratch_bytes += bytes;
    if (bytes > largest_file_bytes)
        largest_file_bytes = bytes;
    return 0;
}

static const char *find_breach(const struct containment *containment, int64_t began_ms)
{
    struct family family = family_measure();
    if (family.processes > MOST_PROCESSES)
        return scratch_printf("had over %d processes", MOST_PROCESSES);
    if (family.memory_bytes / MIB > MOST_MEMORY_MIB)
        return scratch_printf("used over %d MiB of memory", MOST_MEMORY_MIB);
    scratch_bytes = 0;
    nftw(containment->scratch, add_file, 16, FTW_PHYS);
    if (scratch_bytes / MIB > MOST_SCRATCH_MIB)
        return scratch_printf("wrote over %d MiB of output and files", MOST_SCRATCH_MIB);
    if (deadline_now_ms() - began_ms > (int64_t)containment->seconds * 1000)
        return scratch_printf("ran for over %d s", containment->seconds);
    return contain_is_interrupted ? "was interrupted" : NULL;
}

static int open_output(const char *path)
{
    return (int)harness_must(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666),
                             path);
}

/* Reaps whatever has ended, since orphans become our children. Returns whether `child` has. */
static bool reap_until(pid_t child, struct outcome *outcome)
{
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended != child)
            continue;
        outcome->status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
        return true;
    }
    return false;
}

static bool has_flooded(int fd)
{
    return lseek(fd, 0, SEEK_END) >= MOST_FILE_MIB * MIB;
}

struct outcome contain_run(const struct containment *containment)
{
    /* A process whose parent ends is given to us and not to init, so none can slip away. */
    harness_must(prctl(PR_SET_CHILD_SUBREAPER, 1), "prctl");
    const struct child_setup setup = {.words = containment->words,
                                      .output_fd = open_output(containment->output_path),
                                      .log_fd = open_output(containment->log_path),
                                      .prepare = confine,
                                      .context = containment->scratch};
    pid_t child = (pid_t)harness_must(child_start(&setup), "fork");
    struct outcome outcome = {.status = -1};
    largest_file_bytes = 0;
    for (int64_t began = deadline_now_ms(); !outcome.breach && !reap_until(child, &outcome);) {
        deadline_sleep_ms(WATCH_MS);
        outcome.breach = find_breach(containment, began);
    }
    family_end();
    outcome.largest_file_bytes = largest_file_bytes;
    if (has_flooded(setup.output_fd) || has_flooded(setup.log_fd))
        outcome.breach = scratch_printf("printed over %d MiB", MOST_FILE_MIB);
    close(setup.output_fd);
    close(setup.log_fd);
    return outcome;
}

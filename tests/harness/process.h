/* A program that a test starts. Its output goes to files, so it never blocks on a full pipe, and
 * the kernel kills it when the thread that started it ends, however the test ends. */
#ifndef HARNESS_PROCESS_H
#define HARNESS_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

/* A list of words that ends with NULL: WORDS("--mode", "mqtt"). */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Zero leaves a limit as it is. */
struct process_limits {
    rlim_t descriptors;      /* the hard limit, and the soft one unless that is given */
    rlim_t soft_descriptors; /* the soft limit alone */
    rlim_t file_bytes;       /* a write past this size fails with EFBIG; the log is a file too */
    const char *folder;      /* where it runs, in place of the test's own folder */
};

struct process {
    const char *path;
    const char *const *words; /* the program and its arguments */
    pid_t pid;
    uint16_t port; /* of a server's first listener */
    bool ended, signalled;
    int status;            /* once ended: the exit status, or 128 plus the signal */
    int64_t stop_asked_ms; /* when it was first sent SIGINT or SIGTERM, or 0 */
    const char *output_path, *log_path;
    struct process *earlier;
};

/* Returns the words of both lists in one. Either may be NULL. */
const char *const *process_join_words(const char *const *first, const char *const *second);

/* Starts a program, looked up in PATH if it has no slash. `arguments` and `limits` may be NULL.
 * A relative `path` starts at the test's own folder, wherever the program is to run. */
struct process *process_start(const char *path, const char *const *arguments,
                              const struct process_limits *limits);

/* Starts a program and waits for it to end, with any status. */
struct process *process_run(const char *path, const char *const *arguments);

/* Starts a server with `--port 0` and then these flags, and waits until it listens. */
struct process *process_start_server(const char *path, const char *const *flags,
                                     const struct process_limits *limits);

/* Waits for a server's "listening on" line number `index`, from 0, and returns its port. */
uint16_t process_await_port(struct process *process, size_t index);

/* All that it has written so far to stdout, and to stderr. */
char *process_output(const struct process *process);
char *process_log(const struct process *process);

/* How many lines of stderr hold this text. */
size_t process_count_log(const struct process *process, const char *text);

/* Waits until a line of stderr holds this text, or until `count` lines do. */
void process_await_log(struct process *process, const char *text);
void process_await_log_count(struct process *process, const char *text, size_t count);

bool process_has_ended(struct process *process);
void process_signal(struct process *process, int signal_number);

/* Stops it with SIGSTOP, and returns once it has stopped: whatever the test does before
 * process_resume is then found by one wait, as one batch of events. */
void process_pause(struct process *process);
void process_resume(struct process *process);

/* Waits for it to end and returns its status. */
int process_wait(struct process *process);

/* Waits for it to end, and fails unless its status is 0. */
void process_expect_success(struct process *process);

/* Sends SIGTERM and fails unless it was still running and exits 0. End every test of a server with
 * this: it is how a sanitizer's report in the server fails the test. */
void process_stop(struct process *process);

/* Ends it with SIGKILL, as a crash would. */
void process_kill(struct process *process);

/* "is running", "exited with status 1" or "was killed by SIGSEGV (Segmentation fault)". */
const char *process_describe_state(struct process *process);

/* The state and the last lines of log of a process, or of the latest few, for a
 * failure's message. */
const char *process_describe(struct process *process);
const char *process_describe_all(void);

#endif

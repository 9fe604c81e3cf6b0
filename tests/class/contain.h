/* Runs a command that involves a student's code, within limits, and leaves none of its processes
 * behind. This guards against accidents. It is no sandbox: the code runs with the caller's rights.
 *
 * The caller must have no other children, since every process below it is taken as
 * the student's. */
#ifndef CLASS_CONTAIN_H
#define CLASS_CONTAIN_H

#include <signal.h>
#include <stdint.h>

struct containment {
    const char *const *words;
    const char *output_path, *log_path; /* its stdout and stderr, which may be one file */
    const char *scratch;                /* its TMPDIR, whose size is limited */
    int seconds;
};

struct outcome {
    int status;         /* the exit status, or -1 if it did not exit */
    const char *breach; /* the limit at which it was stopped, as in "ran for over 60 s"; or NULL */
    int64_t largest_file_bytes; /* of those seen in `scratch` while it ran */
};

/* Set by SIGINT, SIGTERM or SIGHUP once contain_catch_signals has been called. */
extern volatile sig_atomic_t contain_is_interrupted;
void contain_catch_signals(void);

struct outcome contain_run(const struct containment *containment);

#endif

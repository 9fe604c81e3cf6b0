/* Starts a child process and learns how it ended. The tests (process.h) and ninebench both build on
 * this file, so it uses nothing else of the harness and reports a failure by its result. */
#ifndef HARNESS_CHILD_H
#define HARNESS_CHILD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/types.h>

enum {
    CHILD_ADDRESS_SIZE = 256
};

struct child_setup {
    const char *const *words; /* the program, its arguments, and NULL; PATH is searched */
    int output_fd, log_fd;    /* become its stdout and stderr; its stdin is /dev/null */

    /* Runs in the child just before the program starts, and returns false to give up. */
    bool (*prepare)(const void *context);
    const void *context;
};

/* Returns the child's id, or -1 with errno set. A child that cannot run the program says why on its
 * stderr and exits with 127. The kernel kills the child when the calling thread ends. */
pid_t child_start(const struct child_setup *setup);

/* Does not reap the child, so its id cannot pass to another process before a signal is sent. */
bool child_has_ended(pid_t child);

/* Waits for the child to end, and returns the status that waitpid gives. */
int child_reap(pid_t child);

/* Finds line number `index`, from 0, among the "listening on ADDR:PORT" lines of a server's output,
 * and copies its ADDR:PORT. Returns false if the server has not yet written all of that line. */
bool child_find_listener(FILE *output, size_t index, char address[CHILD_ADDRESS_SIZE]);

#endif

/* The way from a finished log line to stderr. Any thread. */
#ifndef REACTOR_LOG_QUEUE_H
#define REACTOR_LOG_QUEUE_H

#include "../log.h"

#include <stddef.h>

enum {
    LOG_STAMP_SIZE = 48,
};

/* Defined in log.c. Writes the time and level that start a line, if lines have them, and returns
 * their length. */
size_t log_stamp(enum reactor_log_level level, char stamp[LOG_STAMP_SIZE]);

/* Takes one line, with its newline, of at most PIPE_BUF bytes. */
void log_queue_add(const char *line, size_t length);

#endif

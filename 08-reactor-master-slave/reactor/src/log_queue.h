/* The way from a finished log line to stderr. Any thread. */
#ifndef REACTOR_LOG_QUEUE_H
#define REACTOR_LOG_QUEUE_H

#include <stddef.h>

/* Takes one line, with its newline, of at most PIPE_BUF bytes. */
void log_queue_add(const char *line, size_t length);

#endif

/* Log and trace lines on stderr, one write a line. Any thread. Bytes that are not printable ASCII
 * are escaped, so a client's text cannot forge a line or drive the terminal. errno is kept.
 * While stderr is full, lines are dropped, and the next line that fits says how many. */
#ifndef SUPPORT_LOG_H
#define SUPPORT_LOG_H

#include <stdbool.h>

extern bool log_tracing;

/* Costs one branch, and evaluates no argument, while tracing is off. */
#define TRACE(...) (log_tracing ? log_trace(__VA_ARGS__) : (void)0)

void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_trace(const char *verb, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Call before any thread starts. */
void log_start_tracing(void);

/* Names the calling thread in traces, gdb and top. Until then, traces call it "main". */
void log_name_thread(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For calls that no client can make fail: returns `result`, or, if that is negative, logs errno
 * and exits. */
int must(int result, const char *call);

#endif

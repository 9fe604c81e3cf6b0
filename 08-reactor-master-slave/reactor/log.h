/* Log and trace lines on stderr, one write a line. Any thread. Control characters and bytes that
 * are not UTF-8 are escaped, so a client's text cannot forge a line or drive the terminal. */
#ifndef REACTOR_LOG_H
#define REACTOR_LOG_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Set before any thread starts. */
extern bool reactor_tracing;

/* Costs one branch, and evaluates no argument, while tracing is off. */
#define REACTOR_TRACE(...) (reactor_tracing ? reactor_trace(__VA_ARGS__) : (void)0)

void reactor_log(const char *format, ...) __attribute__((format(printf, 1, 2)));
void reactor_trace(const char *verb, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Names the calling thread in traces, gdb and top. */
void reactor_name_thread(const char *name);

#ifdef __cplusplus
}
#endif

#endif

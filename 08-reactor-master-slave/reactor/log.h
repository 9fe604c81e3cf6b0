/* Log and trace lines on stderr. Any thread. Control characters and bytes that are not UTF-8 are
 * escaped, so a client's text cannot forge a line or drive the terminal.
 *
 * No call waits for whoever reads stderr. Up to 1 MiB of lines wait in its place. Further lines are
 * dropped, and a line in their place says how many. */
#ifndef REACTOR_LOG_H
#define REACTOR_LOG_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Set before any thread starts. */
extern bool reactor_tracing;

/* Costs one branch, and evaluates no argument, while tracing is off. */
#define REACTOR_TRACE(...) (reactor_tracing ? reactor_trace(__VA_ARGS__) : (void)0)

enum reactor_log_level {
    REACTOR_LOG_ERROR,   /* the program cannot do what it was asked to */
    REACTOR_LOG_WARNING, /* something was refused, dropped or cut off, and the program goes on */
    REACTOR_LOG_INFO,    /* an ordinary event, such as a connect */
    REACTOR_LOG_DEBUG,
};

/* Until this is called, every line is written, as bare text. From then on, lines of later levels
 * are left out, and each line starts with the time in UTC and its level:
 *
 *     2026-03-01T09:30:00.250Z warning fd 9 (10.0.0.7:4711): closing: ...
 *
 * The level is the same for the whole process. */
void reactor_log_set_level(enum reactor_log_level level);

/* Whether a line of this level would be written. It saves preparing one that would not. */
bool reactor_log_wants(enum reactor_log_level level);

void reactor_log_at(enum reactor_log_level level, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The same at REACTOR_LOG_ERROR, which is never left out. */
void reactor_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

void reactor_trace(const char *verb, const char *format, ...)
    __attribute__((cold, format(printf, 2, 3)));

/* How many lines have been dropped since the program started. */
uint64_t reactor_log_dropped(void);

/* Waits until every line is written, or until the reader has taken nothing for two seconds. exit()
 * and a return from main do this by themselves; call it before abort() or _exit(). */
void reactor_log_flush(void);

/* For a program that is about to shut down, which may log a line for each connection. From now on
 * a line waits for room, as long as the reader keeps taking lines. stop_signal_wait calls this. */
void reactor_log_prepare_exit(void);

/* Names the calling thread in traces, gdb and top. */
void reactor_name_thread(const char *name);

#ifdef __cplusplus
}
#endif

#endif

/* Formats log and trace lines. Any thread; a line is one write, so lines do not interleave. */
#include "log.h"

#include "clock.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    MAX_TEXT = 256
};

bool log_tracing;
static int64_t started_us;
static _Thread_local char thread_name[16] = "main";
static unsigned long dropped_lines; /* guarded by stderr's own lock */

/* A write to a full pipe sleeps until somebody reads it, and no client would be served meanwhile.
 * A trace does wait, because one with gaps would mislead. */
static bool stderr_has_room(void)
{
    return log_tracing || poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) != 0;
}

/* Runs before each line, and once more when the program exits. */
__attribute__((destructor)) static void report_dropped_lines(void)
{
    flockfile(stderr);
    if (dropped_lines > 0 && stderr_has_room()) {
        fprintf(stderr, "%lu log lines were dropped: stderr was not read fast enough\n",
                dropped_lines);
        dropped_lines = 0;
    }
    funlockfile(stderr);
}

static void write_line(const char *prefix, const char *format, va_list arguments)
{
    int saved_errno = errno;
    char text[MAX_TEXT];
    char escaped[4 * MAX_TEXT];
    size_t length = 0;
    vsnprintf(text, sizeof text, format, arguments);
    for (const char *next = text; *next != '\0'; next++) {
        if (*next >= ' ' && *next <= '~')
            escaped[length++] = *next;
        else
            length += (size_t)snprintf(escaped + length, 5, "\\x%02x", (unsigned char)*next);
    }
    flockfile(stderr);
    report_dropped_lines();
    if (stderr_has_room())
        fprintf(stderr, "%s%.*s\n", prefix, (int)length, escaped);
    else
        dropped_lines++;
    funlockfile(stderr);
    errno = saved_errno;
}

void log_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line("", format, arguments);
    va_end(arguments);
}

void log_trace(const char *verb, const char *format, ...)
{
    char prefix[64];
    double seconds = (double)(clock_now_us() - started_us) / 1e6;
    snprintf(prefix, sizeof prefix, "%10.6f %-9s %-7s ", seconds, thread_name, verb);
    va_list arguments;
    va_start(arguments, format);
    write_line(prefix, format, arguments);
    va_end(arguments);
}

void log_start_tracing(void)
{
    log_tracing = true;
    started_us = clock_now_us();
}

void log_name_thread(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(thread_name, sizeof thread_name, format, arguments);
    va_end(arguments);
    must(prctl(PR_SET_NAME, thread_name), "prctl");
}

int must(int result, const char *call)
{
    if (result < 0) {
        log_line("%s: %s", call, strerror(errno));
        exit(EXIT_FAILURE);
    }
    return result;
}

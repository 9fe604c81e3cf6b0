/* Time, memory and error text. See base.h. */
#include "base/base.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int64_t clock_read(clockid_t clock)
{
    struct timespec time;
    if (clock_gettime(clock, &time) < 0)
        fatal("cannot read the clock: %s", strerror(errno));
    return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

int64_t clock_thread_cpu(void)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

int64_t clock_from_seconds(double seconds)
{
    return (int64_t)(seconds * 1e9);
}

struct timespec clock_to_timespec(int64_t nanoseconds)
{
    return (struct timespec){.tv_sec = (time_t)(nanoseconds / SECOND),
                             .tv_nsec = (long)(nanoseconds % SECOND)};
}

void clock_sleep(int64_t nanoseconds)
{
    struct timespec left = clock_to_timespec(nanoseconds);
    while (nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}

static void *memory_check(void *block)
{
    if (block == NULL) {
        fputs("ninebench: out of memory\n", stderr);
        abort();
    }
    return block;
}

void *memory_zeroed(size_t count, size_t size)
{
    return memory_check(calloc(count > 0 ? count : 1, size));
}

void *memory_resize(void *block, size_t size)
{
    return memory_check(realloc(block, size));
}

void fatal(const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "ninebench: %s\n", line);
    exit(2);
}

void text_set(char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
}

void text_append(char *text, size_t size, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

int problem_set(struct problem *problem, int error, const char *format, ...)
{
    if (problem->text[0] != '\0')
        return -error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->text, sizeof problem->text, format, arguments);
    va_end(arguments);
    return -error;
}

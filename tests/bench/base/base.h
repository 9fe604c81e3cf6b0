/* What every part of ninebench needs: time, memory, and a way to say what went wrong.
 * Any thread may call these. */
#ifndef BASE_H
#define BASE_H

#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* Nanoseconds on the monotonic clock, and of CPU that the calling thread has used. */
int64_t clock_now(void);
int64_t clock_thread_cpu(void);
int64_t clock_from_seconds(double seconds);
struct timespec clock_to_timespec(int64_t nanoseconds);
void clock_sleep(int64_t nanoseconds);

/* Out of memory, these log one line and abort. */
void *memory_zeroed(size_t count, size_t size);
void *memory_resize(void *block, size_t size);

/* For what ninebench itself cannot go on without: one line on stderr, and exit status 2. */
_Noreturn void fatal(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* snprintf and strcat for text that may be cut short without harm. */
void text_set(char *text, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void text_append(char *text, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A sentence for the report on why a step failed. Empty while all is well. */
struct problem {
    char text[240];
};

/* Records the sentence, unless an earlier one is there, and returns -error. */
int problem_set(struct problem *problem, int error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif

/* The kernel's clocks, in nanoseconds. Any thread. None of these calls enters the kernel. */
#ifndef REACTOR_CLOCK_H
#define REACTOR_CLOCK_H

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum {
    REACTOR_NS_PER_MS = 1000000,
    REACTOR_NS_PER_SECOND = 1000000000,
};

/* Reads any clock of clock_gettime(2), such as CLOCK_REALTIME for the time since 1970. */
static inline uint64_t reactor_clock_ns(clockid_t clock)
{
    struct timespec now;
    if (clock_gettime(clock, &now) < 0)
        abort(); /* only a clock that does not exist can fail */
    return (uint64_t)now.tv_sec * REACTOR_NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* The monotonic clock, which setting the date does not move. Timers use it. */
static inline uint64_t reactor_now_ns(void)
{
    return reactor_clock_ns(CLOCK_MONOTONIC);
}

/* Advances once per kernel tick, and is cheap enough to read after every channel. */
static inline uint64_t reactor_coarse_ns(void)
{
    return reactor_clock_ns(CLOCK_MONOTONIC_COARSE);
}

#endif

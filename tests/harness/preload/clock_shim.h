/* The memory that a test (fake_clock.c) shares with the shim in each of its servers. */
#ifndef HARNESS_CLOCK_SHIM_H
#define HARNESS_CLOCK_SHIM_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define CLOCK_SHIM_VARIABLE "NINESTEP_CLOCK" /* holds the path of the file to map */

enum {
    CLOCK_SHIM_MAX_LOOPS = 1024,
    CLOCK_SHIM_NS_PER_MS = 1000 * 1000,
    CLOCK_SHIM_NS_PER_SECOND = 1000 * 1000 * 1000,
};

/* A thread that has called epoll_wait. */
struct shim_loop {
    _Atomic int thread_id;
    _Atomic uint32_t idle_round; /* the last round in which it took a turn and then had no work */
};

struct shim_clock {
    /* A still clock reads as these values. A running one adds them to the real time. */
    bool is_running;
    _Atomic int64_t monotonic_ns, wall_ns;

    /* The test begins a new round to learn whether every loop is idle. */
    _Atomic uint32_t round;
    _Atomic uint32_t busy_turns;
    _Atomic uint32_t loop_count;
    struct shim_loop loops[CLOCK_SHIM_MAX_LOOPS];
};

static inline int64_t clock_shim_ns(struct timespec time)
{
    return (int64_t)time.tv_sec * CLOCK_SHIM_NS_PER_SECOND + time.tv_nsec;
}

#endif

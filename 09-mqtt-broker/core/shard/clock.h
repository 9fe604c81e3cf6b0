/* The one place where the core reads the time. Any thread. */
#ifndef CORE_SHARD_CLOCK_H
#define CORE_SHARD_CLOCK_H

#include "base/time_units.h"

#include <stdbool.h>
#include <stdint.h>

/* The broker's time in milliseconds, for expiry times and due times. It runs on across restarts,
 * and setting the date does not move it (base/steady_clock.h). */
uint64_t clock_now_ms(void);

/* How long it is until that time; 0 if it has passed. */
uint64_t clock_ms_until(uint64_t time);

/* A deadline of 0 means "never". Most messages have none, and then the clock is not even read. */
static inline bool clock_has_passed(uint64_t deadline)
{
    return deadline != 0 && clock_now_ms() > deadline;
}

/* A clock for times that are never stored. Only the difference of two readings has a meaning.
 */
uint64_t clock_monotonic_ms(void);

#endif

#include "base/steady_clock.h"

#include "reactor/clock.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    /* The two clocks are not read at the same instant, so they always disagree a little. */
    SMALLEST_JUMP_MS = 100,
};

/* 0 cannot stand for "none". It is the true offset on a machine with no clock chip, where the date
 * and the monotonic clock both start from 0 at boot. */
#define NO_OFFSET (UINT64_C(1) << 63)

/* The steady clock less the monotonic one. The first reading sets it. */
static _Atomic uint64_t offset_ms = NO_OFFSET;

static uint64_t read_ms(clockid_t clock)
{
    return reactor_clock_ns(clock) / REACTOR_NS_PER_MS;
}

uint64_t steady_clock_ms(void)
{
    uint64_t offset = atomic_load_explicit(&offset_ms, memory_order_relaxed);
    if (offset == NO_OFFSET) {
        const uint64_t first = read_ms(CLOCK_REALTIME) - read_ms(CLOCK_MONOTONIC);
        if (atomic_compare_exchange_strong(&offset_ms, &offset, first))
            offset = first;
    }
    return read_ms(CLOCK_MONOTONIC) + offset;
}

struct clock_mark steady_clock_mark(void)
{
    return (struct clock_mark){steady_clock_ms(), read_ms(CLOCK_REALTIME)};
}

bool steady_clock_date_was_set(struct clock_mark since)
{
    const struct clock_mark now = steady_clock_mark();
    const uint64_t jump = (now.date_ms - since.date_ms) - (now.steady_ms - since.steady_ms);
    return llabs((int64_t)jump) >= SMALLEST_JUMP_MS;
}

void steady_clock_resume(struct clock_mark latest)
{
    const uint64_t date = read_ms(CLOCK_REALTIME);
    const uint64_t down_for = date > latest.date_ms ? date - latest.date_ms : 0;
    offset_ms = latest.steady_ms + down_for - read_ms(CLOCK_MONOTONIC);
}

#include "core/shard/clock.h"

#include "base/steady_clock.h"
#include "reactor/clock.h"

uint64_t clock_now_ms(void)
{
    return steady_clock_ms();
}

uint64_t clock_ms_until(uint64_t time)
{
    const uint64_t now = clock_now_ms();
    return time > now ? time - now : 0;
}

uint64_t clock_monotonic_ms(void)
{
    return reactor_now_ns() / REACTOR_NS_PER_MS;
}

/* The one out-of-memory policy, which is to log and abort, and the count of memory in use.
 * Any thread. */
#include "../memory.h"

#include "../log.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    REPORT_STEP = 64 << 10, /* or every allocation would write to a cache line that all share */
};

static _Atomic int64_t reported;
static _Thread_local int64_t unreported;

static void *checked(void *memory, size_t size)
{
    if (memory == NULL && size > 0) {
        reactor_log("out of memory: cannot allocate %zu bytes", size);
        reactor_log_flush();
        abort();
    }
    return memory;
}

void *reactor_alloc(size_t size)
{
    return checked(malloc(size), size);
}

void *reactor_alloc_zeroed(size_t size)
{
    return checked(calloc(1, size), size);
}

void *reactor_realloc(void *memory, size_t size)
{
    return checked(realloc(memory, size), size);
}

void reactor_memory_count(int64_t bytes)
{
    unreported += bytes;
    if (unreported > REPORT_STEP || unreported < -REPORT_STEP) {
        atomic_fetch_add_explicit(&reported, unreported, memory_order_relaxed);
        unreported = 0;
    }
}

uint64_t reactor_memory_used(void)
{
    int64_t used = atomic_load_explicit(&reported, memory_order_relaxed) + unreported;
    return used > 0 ? (uint64_t)used : 0;
}

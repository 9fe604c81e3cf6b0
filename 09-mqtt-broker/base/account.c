#include "base/account.h"

#include "reactor/memory.h"

#include <malloc.h>
#include <stdatomic.h>
#include <string.h>

enum {
    REPORT_STEP = 64 * 1024,
};

static _Atomic int64_t reported;
static _Thread_local int64_t unreported;

void account_adjust(int64_t bytes)
{
    unreported += bytes;
    if (unreported > REPORT_STEP || unreported < -REPORT_STEP) {
        atomic_fetch_add_explicit(&reported, unreported, memory_order_relaxed);
        unreported = 0;
    }
}

uint64_t account_used(void)
{
    const int64_t used = atomic_load_explicit(&reported, memory_order_relaxed) + unreported;
    return used > 0 ? (uint64_t)used : 0;
}

void *account_alloc(size_t size)
{
    void *memory = reactor_alloc(size);
    account_adjust((int64_t)malloc_usable_size(memory));
    return memory;
}

void *account_alloc_zeroed(size_t size)
{
    return memset(account_alloc(size), 0, size);
}

void account_free(void *memory)
{
    if (memory == NULL)
        return;
    account_adjust(-(int64_t)malloc_usable_size(memory));
    free(memory);
}

void account_replace_span(struct span *owned, struct span value)
{
    account_free((uint8_t *)owned->data);
    uint8_t *bytes = value.length > 0 ? account_alloc(value.length) : NULL;
    *owned = bytes != NULL ? span_copy(&bytes, value) : (struct span){0};
}

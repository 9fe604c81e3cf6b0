#include "base/account.h"

#include "reactor/memory.h"

#include <malloc.h>
#include <stdatomic.h>
#include <string.h>

enum {
    REPORT_STEP = 64 * 1024,
    BLOCK_HEADER_SIZE = sizeof(size_t), /* malloc's own, in front of each block */
};

static _Atomic uint64_t limit = UINT64_MAX;
static _Atomic uint64_t waste;
static _Atomic int64_t reported_input;
static _Thread_local int64_t unreported_input;

void account_adjust(int64_t bytes)
{
    reactor_memory_count(bytes);
}

uint64_t account_allocated(void)
{
    return reactor_memory_used();
}

uint64_t account_used(void)
{
    return account_allocated() + atomic_load_explicit(&waste, memory_order_relaxed);
}

void account_set_waste(uint64_t bytes)
{
    if (waste != bytes) /* a write would take the cache line away from every loop */
        waste = bytes;
}

void account_adjust_input(int64_t bytes)
{
    unreported_input += bytes;
    if (unreported_input > REPORT_STEP || unreported_input < -REPORT_STEP) {
        reported_input += unreported_input;
        unreported_input = 0;
    }
}

uint64_t account_input(void)
{
    const int64_t input = reported_input + unreported_input;
    return input > 0 ? (uint64_t)input : 0;
}

void account_set_limit(uint64_t bytes)
{
    limit = bytes;
}

bool account_is_tight(void)
{
    return account_used() > atomic_load_explicit(&limit, memory_order_relaxed) / 2;
}

static int64_t block_size(void *memory)
{
    return (int64_t)(malloc_usable_size(memory) + BLOCK_HEADER_SIZE);
}

void *account_alloc(size_t size)
{
    void *memory = reactor_alloc(size);
    account_adjust(block_size(memory));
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
    account_adjust(-block_size(memory));
    free(memory);
}

void account_replace_span(struct span *owned, struct span value)
{
    account_free((uint8_t *)owned->data);
    uint8_t *bytes = value.length > 0 ? account_alloc(value.length) : NULL;
    *owned = bytes != NULL ? span_copy(&bytes, value) : (struct span){0};
}

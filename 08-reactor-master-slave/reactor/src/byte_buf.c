/* Pooled buffers. Each loop's thread keeps a free list for every power-of-two size, so the pool
 * needs no lock. A buffer joins the lists of whichever thread releases it last. */
#include "../byte_buf.h"

#include "../memory.h"
#include "byte_pool.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

enum {
    SMALLEST_CAPACITY = 64,
    SIZE_CLASSES = 14,
    LARGEST_CAPACITY = SMALLEST_CAPACITY << (SIZE_CLASSES - 1), /* 512 KiB */
    MAX_CACHED_BYTES = 4 << 20,                                 /* in each class */
};

struct pooled_buf {
    struct pooled_buf *next_free;
    size_t size_class;
    struct byte_buf buf;
    uint8_t bytes[];
};

struct free_list {
    struct pooled_buf *first;
    size_t bytes;
};

static _Thread_local struct free_list free_lists[SIZE_CLASSES];
static _Thread_local size_t cached_bytes; /* in all classes */
static _Thread_local size_t cache_limit;  /* 0 on a thread that has no pool */
static _Thread_local bool pool_is_open;

static size_t class_capacity(size_t size_class)
{
    return (size_t)SMALLEST_CAPACITY << size_class;
}

static void give_back(struct byte_buf *buf)
{
    struct pooled_buf *pooled = CONTAINER_OF(buf, struct pooled_buf, buf);
    reactor_memory_count(-(int64_t)(sizeof *pooled + buf->capacity));
    if (buf->capacity > LARGEST_CAPACITY || cached_bytes + buf->capacity > cache_limit ||
        free_lists[pooled->size_class].bytes >= MAX_CACHED_BYTES) {
        free(pooled);
        return;
    }
    struct free_list *list = &free_lists[pooled->size_class];
    pooled->next_free = list->first;
    list->first = pooled;
    list->bytes += buf->capacity;
    cached_bytes += buf->capacity;
    /* To malloc this memory is still in use, so tell ASan that touching it is a bug. */
    ASAN_POISON_MEMORY_REGION(buf, sizeof *buf + buf->capacity);
}

static struct pooled_buf *take(size_t size_class)
{
    struct free_list *list = &free_lists[size_class];
    size_t capacity = class_capacity(size_class);
    struct pooled_buf *pooled = list->first;
    if (pooled == NULL) {
        pooled = reactor_alloc(sizeof *pooled + capacity);
        pooled->size_class = size_class;
        return pooled;
    }
    list->first = pooled->next_free;
    list->bytes -= capacity;
    cached_bytes -= capacity;
    ASAN_UNPOISON_MEMORY_REGION(&pooled->buf, sizeof pooled->buf + capacity);
    return pooled;
}

struct byte_buf *byte_buf_new(size_t capacity)
{
    struct pooled_buf *pooled;
    if (capacity > LARGEST_CAPACITY) {
        pooled = reactor_alloc(sizeof *pooled + capacity);
    } else {
        size_t size_class = 0;
        while (class_capacity(size_class) < capacity)
            size_class++;
        pooled = take(size_class);
        capacity = class_capacity(size_class);
    }
    reactor_memory_count((int64_t)(sizeof *pooled + capacity));
    byte_buf_wrap(&pooled->buf, pooled->bytes, capacity, give_back);
    return &pooled->buf;
}

void byte_buf_wrap(struct byte_buf *buf, uint8_t *data, size_t length,
                   void (*destroy)(struct byte_buf *buf))
{
    buf->data = data;
    buf->capacity = length;
    buf->destroy = destroy;
    atomic_init(&buf->references, 1);
}

struct byte_slice byte_slice_keep(struct byte_slice slice)
{
    if (slice.owner != NULL) {
        byte_buf_retain(slice.owner);
        return slice;
    }
    struct byte_buf *copy = byte_buf_new(slice.length);
    if (slice.length > 0)
        memcpy(copy->data, slice.data, slice.length);
    return (struct byte_slice){copy->data, slice.length, copy};
}

void byte_buf_limit_cache(size_t bytes)
{
    cache_limit = pool_is_open ? bytes : 0;
    for (size_t size_class = SIZE_CLASSES; size_class-- > 0;) {
        while (cached_bytes > cache_limit && free_lists[size_class].first != NULL)
            free(take(size_class));
    }
}

void byte_pool_open(void)
{
    pool_is_open = true;
    byte_buf_limit_cache(SIZE_MAX);
}

void byte_pool_close(void)
{
    pool_is_open = false;
    byte_buf_limit_cache(0);
}

/* Reference-counted buffers and views of them: Netty's ByteBuf.
 *
 * There is one release rule. Whatever you are passed is borrowed until you return; to keep it,
 * retain it, and release what you retained or created. Any thread may retain and release. */
#ifndef REACTOR_BYTE_BUF_H
#define REACTOR_BYTE_BUF_H

#include "atomic.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct byte_buf {
    uint8_t *data;
    size_t capacity;
    void (*destroy)(struct byte_buf *buf); /* runs on the thread that releases last */
    REACTOR_ATOMIC(uint32_t) references;
};

/* A view of bytes. With no owner they are on loan, and whoever keeps them must copy them. */
struct byte_slice {
    const uint8_t *data;
    size_t length;
    struct byte_buf *owner;
};

/* At least `capacity` bytes from the pool, with one reference. */
struct byte_buf *byte_buf_new(size_t capacity);

/* A loop keeps released buffers for its next byte_buf_new. From now on the calling loop keeps at
 * most this many bytes of them; what it has beyond that is freed at once. */
void byte_buf_limit_cache(size_t bytes);

/* Makes the caller's `buf` stand for the caller's memory, with one reference and no copy. */
void byte_buf_wrap(struct byte_buf *buf, uint8_t *data, size_t length,
                   void (*destroy)(struct byte_buf *buf));

static inline void byte_buf_retain(struct byte_buf *buf)
{
    atomic_fetch_add_explicit(&buf->references, 1, memory_order_relaxed);
}

static inline void byte_buf_release(struct byte_buf *buf)
{
    if (atomic_fetch_sub_explicit(&buf->references, 1, memory_order_acq_rel) == 1)
        buf->destroy(buf);
}

/* Part of a slice, sharing its memory. */
static inline struct byte_slice byte_slice_part(struct byte_slice whole, size_t offset,
                                                size_t length)
{
    const struct byte_slice part = {whole.data + offset, length, whole.owner};
    return part;
}

/* The same bytes with an owner that the caller releases: shared if they had one, else copied. */
struct byte_slice byte_slice_keep(struct byte_slice slice);

#ifdef __cplusplus
}
#endif

#endif

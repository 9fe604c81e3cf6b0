/* What a channel has written and its socket has not yet taken: Netty's ChannelOutboundBuffer.
 * One thread at a time. Start from zeroed memory. An empty queue holds no memory. */
#ifndef REACTOR_OUTPUT_QUEUE_H
#define REACTOR_OUTPUT_QUEUE_H

#include "../pipeline.h"

#include <string.h>

enum {
    OUTPUT_SHARE_FROM = 2048,    /* below this a copy costs less than a reference and an iovec */
    OUTPUT_PREFETCH_AHEAD = 128, /* two cache lines */
};

enum output_segment_kind {
    OUTPUT_COPIED, /* the bytes follow the segment, and small writes gather there */
    OUTPUT_SHARED,
    OUTPUT_FILE,
};

/* Lives at the start of a pooled buffer, so queueing needs no malloc. */
struct output_segment {
    struct output_segment *next;
    size_t length; /* still to send */
    size_t spare;  /* free bytes after those, for later writes; 0 unless copied */
    uint8_t *data;
    struct byte_buf *storage; /* the buffer that this struct lives in */
    struct byte_buf *shared;
    off_t file_offset;
    int file_fd;
    enum output_segment_kind kind;
};

struct output_queue {
    struct output_segment *first;
    struct output_segment *last;
    size_t length;
    size_t expected; /* how much was copied for the last send: the next one is probably alike */
};

/* The size of the segments in all of this thread's queues. */
extern _Thread_local size_t output_queues_memory;

/* The part of that which is this queue's, for a queue that moves to another thread. */
size_t output_queue_memory(const struct output_queue *queue);

/* The slow path of output_queue_add_bytes. */
void output_queue_add_segments(struct output_queue *queue, struct byte_slice bytes);

static inline void output_queue_add_bytes(struct output_queue *queue,
                                          const struct byte_slice *bytes)
{
    struct output_segment *last = queue->last;
    if (bytes->length == 0)
        return;
    if (last == NULL || bytes->length > last->spare || bytes->length >= OUTPUT_SHARE_FROM) {
        output_queue_add_segments(queue, *bytes);
        return;
    }
    uint8_t *end = last->data + last->length;
    last->length += bytes->length;
    last->spare -= bytes->length;
    queue->length += bytes->length;
    memcpy(end, bytes->data, bytes->length);
    /* A broadcast writes a little to each of many channels: more places than the CPU can foresee.
     * Fetch the next write's memory now, and it will be there when this channel's turn comes. */
    if (last->spare > OUTPUT_PREFETCH_AHEAD) {
        __builtin_prefetch(end + bytes->length + OUTPUT_PREFETCH_AHEAD / 2, 1);
        __builtin_prefetch(end + bytes->length + OUTPUT_PREFETCH_AHEAD, 1);
    }
}

void output_queue_add_file(struct output_queue *queue, struct file_region file);

/* Offers the front of a queue that is not empty to the socket, in one system call, and drops what
 * it took. Returns that count or a negative errno; -ENODATA means a file shorter than its region.
 * Sets `*full` if the socket has no spare for more. */
ssize_t output_queue_send(struct output_queue *queue, int fd, bool *full);

void output_queue_clear(struct output_queue *queue);

#endif

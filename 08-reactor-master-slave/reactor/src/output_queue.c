/* A list of segments: copied bytes, shared buffers and file regions, sent in the order of writing.
 * Runs on the thread of the channel that owns the queue. */
#include "output_queue.h"

#include <errno.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

enum {
    MAX_SEGMENT_ROOM = (64 << 10) - sizeof(struct output_segment),
    MAX_GATHERED = 128,
    MAX_SENDFILE = 1 << 20,
};

_Thread_local size_t output_queues_memory;

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static struct output_segment *add_segment(struct output_queue *queue, enum output_segment_kind kind,
                                          size_t spare)
{
    struct byte_buf *storage = byte_buf_new(sizeof(struct output_segment) + spare);
    struct output_segment *segment = (struct output_segment *)storage->data;
    output_queues_memory += storage->capacity;
    *segment = (struct output_segment){.kind = kind, .storage = storage};
    if (kind == OUTPUT_COPIED) {
        segment->data = storage->data + sizeof *segment;
        segment->spare = storage->capacity - sizeof *segment;
    }
    if (queue->last == NULL)
        queue->first = segment;
    else
        queue->last->next = segment;
    queue->last = segment;
    return segment;
}

/* Guesses large enough that a turn's writes share a segment, and so need no gathering. */
static size_t next_room(const struct output_queue *queue, size_t needed)
{
    size_t guess = queue->expected;
    if (queue->last != NULL)
        guess = queue->last->kind == OUTPUT_COPIED ? queue->last->storage->capacity : 0;
    return smaller(guess > needed ? guess : needed, MAX_SEGMENT_ROOM);
}

void output_queue_add_segments(struct output_queue *queue, struct byte_slice bytes)
{
    queue->length += bytes.length;
    if (bytes.owner != NULL && bytes.length >= OUTPUT_SHARE_FROM) {
        struct output_segment *segment = add_segment(queue, OUTPUT_SHARED, 0);
        segment->data = (uint8_t *)bytes.data;
        segment->length = bytes.length;
        segment->shared = bytes.owner;
        byte_buf_retain(bytes.owner);
        return;
    }
    while (bytes.length > 0) {
        struct output_segment *last = queue->last;
        if (last == NULL || last->spare == 0)
            last = add_segment(queue, OUTPUT_COPIED, next_room(queue, bytes.length));
        size_t count = smaller(bytes.length, last->spare);
        memcpy(last->data + last->length, bytes.data, count);
        last->length += count;
        last->spare -= count;
        bytes = byte_slice_part(bytes, count, bytes.length - count);
    }
}

void output_queue_add_file(struct output_queue *queue, struct file_region file)
{
    if (file.length == 0)
        return;
    struct output_segment *segment = add_segment(queue, OUTPUT_FILE, 0);
    segment->file_fd = file.fd;
    segment->file_offset = file.offset;
    segment->length = file.length;
    queue->length += file.length;
}

static void drop_front(struct output_queue *queue, size_t count)
{
    queue->length -= count;
    while (queue->first != NULL && queue->first->length <= count) {
        struct output_segment *sent = queue->first;
        count -= sent->length;
        queue->first = sent->next;
        if (sent->shared != NULL)
            byte_buf_release(sent->shared);
        output_queues_memory -= sent->storage->capacity;
        byte_buf_release(sent->storage);
    }

    struct output_segment *first = queue->first;
    if (first == NULL) {
        queue->last = NULL;
        return;
    }
    first->length -= count;
    if (first->kind == OUTPUT_FILE)
        first->file_offset += (off_t)count;
    else
        first->data += count;
}

static ssize_t send_file(const struct output_segment *segment, int fd)
{
    off_t offset = segment->file_offset;
    ssize_t sent = sendfile(fd, segment->file_fd, &offset, smaller(segment->length, MAX_SENDFILE));
    if (sent < 0)
        return -errno;
    return sent == 0 ? -ENODATA : sent;
}

static ssize_t send_memory(struct output_queue *queue, int fd, bool *full)
{
    struct iovec parts[MAX_GATHERED];
    uint16_t count = 0; /* fits msg_iovlen, which is a size_t in glibc and an int in musl */
    size_t offered = 0;
    queue->expected = 0;
    const struct output_segment *segment = queue->first;
    do {
        parts[count++] = (struct iovec){segment->data, segment->length};
        offered += segment->length;
        if (segment->kind == OUTPUT_COPIED)
            queue->expected += segment->length;
        segment = segment->next;
    } while (segment != NULL && segment->kind != OUTPUT_FILE && count < MAX_GATHERED);

    /* send() spares the kernel from copying in a header and a list of one. */
    struct msghdr gathered = {.msg_iov = parts, .msg_iovlen = count};
    ssize_t sent = count == 1 ? send(fd, parts[0].iov_base, offered, MSG_NOSIGNAL)
                              : sendmsg(fd, &gathered, MSG_NOSIGNAL);
    if (sent < 0)
        return -errno;
    *full = (size_t)sent < offered;
    return sent;
}

ssize_t output_queue_send(struct output_queue *queue, int fd, bool *full)
{
    *full = false;
    ssize_t sent = queue->first->kind == OUTPUT_FILE ? send_file(queue->first, fd)
                                                     : send_memory(queue, fd, full);
    if (sent == -EAGAIN) {
        *full = true;
        return 0;
    }
    if (sent > 0)
        drop_front(queue, (size_t)sent);
    return sent;
}

void output_queue_clear(struct output_queue *queue)
{
    drop_front(queue, queue->length);
}

size_t output_queue_memory(const struct output_queue *queue)
{
    size_t memory = 0;
    for (const struct output_segment *segment = queue->first; segment; segment = segment->next)
        memory += segment->storage->capacity;
    return memory;
}

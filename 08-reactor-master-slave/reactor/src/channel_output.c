/* From the pipeline to the socket: queueing, flushing, water marks and the futures of writes.
 * Runs on the channel's loop, but for channel_post_write. */
#include "channel_private.h"

#include "../log.h"
#include "../memory.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>

enum {
    DEFAULT_LOW_WATER_MARK = 32 << 10,
    DEFAULT_HIGH_WATER_MARK = 64 << 10,
    WRITE_BUDGET = 1 << 20, /* or a fast reader of a large file would have the loop to itself */
};

static bool is_loop_over_limit(const struct channel *channel)
{
    return output_queues_memory > channel->loop->output_limit;
}

static size_t high_water_mark(const struct channel *channel)
{
    if (is_loop_over_limit(channel))
        return 0;
    size_t mark = channel->options->high_water_mark;
    return mark != 0 ? mark : DEFAULT_HIGH_WATER_MARK;
}

static size_t low_water_mark(const struct channel *channel)
{
    size_t mark = channel->options->low_water_mark;
    if (mark == 0)
        mark = DEFAULT_LOW_WATER_MARK;
    return mark <= high_water_mark(channel) ? mark : high_water_mark(channel) / 2;
}

static void set_unwritable(struct channel *channel, bool unwritable)
{
    REACTOR_TRACE("event", "fd %d: %s water mark, %zu bytes queued", channel_fd(channel),
                  unwritable ? "above the high" : "down to the low", channel->output.length);
    channel->unwritable = unwritable;
    channel->writability_changed = true;
}

/* Handlers learn of it as the end of input, after whatever the peer sent first. The shutdown makes
 * sure that the input does end, even if it was a file that failed and not the connection. */
void channel_fail_output(struct channel *channel, int error)
{
    if (channel->output_error != 0)
        return;
    REACTOR_TRACE("write", "fd %d: %s", channel_fd(channel), strerror(-error));
    channel->output_error = error;
    channel->socket_full = false;
    (void)shutdown(channel_fd(channel), SHUT_RDWR); /* after a reset it fails, and is not needed */
}

static bool can_send(const struct channel *channel)
{
    return channel->output.length > 0 && !channel->socket_full && channel->output_error == 0;
}

/* Calls no handler and no future. */
static void send_queued(struct channel *channel)
{
    for (size_t total = 0; total < WRITE_BUDGET && can_send(channel);) {
        bool full;
        ssize_t sent = output_queue_send(&channel->output, channel_fd(channel), &full);
        if (sent == -EINTR)
            continue;
        if (sent < 0) {
            channel_fail_output(channel, (int)sent);
            return;
        }
        REACTOR_TRACE("write", "fd %d: %zd bytes%s", channel_fd(channel), sent,
                      full ? ", and the socket is full" : "");
        channel->socket_full = full;
        channel->bytes_sent += (uint64_t)sent;
        event_loop_count(&channel->loop->counters.bytes_written, (uint64_t)sent);
        total += (size_t)sent;
    }
}

static void enqueue_parts(struct output_queue *output, const struct pipeline_message *message)
{
    assert(message->kind != PIPELINE_OBJECT && "no handler encoded this message");
    if (message->kind == PIPELINE_FILE) {
        output_queue_add_file(output, message->file);
        return;
    }
    for (size_t i = 0; i < message->composite.count; i++)
        output_queue_add_bytes(output, &message->composite.parts[i]);
}

/* A busy turn can pass the mark although the peer keeps up, so ask the socket first. */
static void passed_high_water_mark(struct channel *channel)
{
    send_queued(channel);
    if (channel->output.length > high_water_mark(channel))
        set_unwritable(channel, true);
}

void channel_enqueue(struct channel *channel, const struct pipeline_message *message,
                     struct future *future)
{
    assert(event_loop_is_current(channel->loop));
    if (channel->state != CHANNEL_STATE_OPEN) {
        channel_complete_later(channel->loop, future, -EPIPE);
        return;
    }
    if (is_loop_over_limit(channel))
        channel->output.expected = 0; /* take no room for writes that may never come */
    if (message->kind == PIPELINE_BYTES)
        output_queue_add_bytes(&channel->output, &message->bytes);
    else
        enqueue_parts(&channel->output, message);

    if (future != NULL)
        channel_add_future(channel, future, channel->bytes_sent + channel->output.length);
    if (channel->output.length > high_water_mark(channel) && !channel->unwritable)
        passed_high_water_mark(channel);
    channel_flush_later(channel);
}

void channel_send_queued(struct channel *channel)
{
    send_queued(channel);
    if (can_send(channel))
        channel_flush_later(channel);

    uint64_t finished = channel->bytes_sent;
    if (channel->output_error != 0) {
        output_queue_clear(&channel->output);
        finished = UINT64_MAX - 1; /* every write, but not a close */
    }
    if (channel->unwritable && channel->output.length <= low_water_mark(channel))
        set_unwritable(channel, false);
    if (channel->last_future != NULL)
        channel_complete_futures(channel, finished);
}

bool channel_is_writable(const struct channel *channel)
{
    return !channel->unwritable && channel->state == CHANNEL_STATE_OPEN;
}

size_t channel_queued_bytes(const struct channel *channel)
{
    return channel->output.length;
}

uint64_t channel_written_bytes(const struct channel *channel)
{
    return channel->bytes_sent + channel->output.length;
}

uint64_t channel_delivered_bytes(const struct channel *channel)
{
    int unacknowledged;
    if (ioctl(channel_fd(channel), TIOCOUTQ, &unacknowledged) < 0)
        return channel->bytes_sent;
    /* It can exceed what we sent: TCP counts its FIN, and a local socket its overhead. */
    uint64_t waiting = (uint64_t)unacknowledged;
    return waiting < channel->bytes_sent ? channel->bytes_sent - waiting : 0;
}

struct posted_write {
    struct task task;
    struct channel_handle handle;
    struct pipeline_message message;
    struct future *future;
};

static void run_posted_write(struct task *task)
{
    struct posted_write *write = CONTAINER_OF(task, struct posted_write, task);
    struct byte_buf *kept = write->message.bytes.owner;
    struct channel *channel = channel_from_handle(write->handle);
    if (channel != NULL)
        channel_write(channel, &write->message, write->future);
    else if (write->future != NULL)
        write->future->done(write->future, -EPIPE);
    byte_buf_release(kept);
    free(write);
}

void channel_post_write(struct channel_handle handle, struct byte_slice bytes,
                        struct future *future)
{
    if (handle.loop == NULL) {
        if (future != NULL)
            future->done(future, -EPIPE); /* there is no loop to do it on */
        return;
    }
    struct posted_write *write = reactor_alloc(sizeof *write);
    *write = (struct posted_write){
        .task.run = run_posted_write,
        .handle = handle,
        .message = {.kind = PIPELINE_BYTES, .bytes = byte_slice_keep(bytes)},
        .future = future,
    };
    event_loop_post(handle.loop, &write->task);
}

/* The one way that a channel ends. Runs on the channel's loop.
 *
 *     closing     the queue is flushed to the kernel
 *     lingering   the handlers are gone; the socket stays until the peer closes too
 *
 * Lingering matters because close() answers unread or later input with a reset, and a reset
 * throws away whatever the kernel had yet to deliver: typically the reason for the close. Even when
 * all is delivered, a reset fails the peer's next write, and most programs then read no further. */
#include "channel_private.h"

#include "../log.h"
#include "../memory.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>

enum {
    DEFAULT_LINGER_MS = 10000,
    READING_TIME_MS = 2000, /* for a peer that has everything to read it, and close */
    FIRST_CHECK_MS = 4,
    LONGEST_CHECK_MS = 512,
};

/* No event says that the peer has acknowledged everything, so a timer looks, ever less often. */
struct channel_linger {
    struct timer timer;
    struct channel *channel;
    uint64_t interval_ms;
    uint64_t delivered;
    uint64_t progress_ms; /* when `delivered` last changed */
};

void channel_close(struct channel *channel, struct future *future)
{
    assert(event_loop_is_current(channel->loop));
    if (channel->state == CHANNEL_STATE_LINGERING) {
        channel_complete_later(channel->loop, future, channel->output_error);
        return;
    }
    if (!channel->close_announced) {
        REACTOR_TRACE("state", "fd %d: closing, %zu bytes queued", channel_fd(channel),
                      channel->output.length);
        channel->close_announced = true;
        pipeline_announce_close(channel);
        channel_cancel_move(channel);
        channel->state = CHANNEL_STATE_CLOSING;
        channel_flush_later(channel);
    }
    if (future != NULL)
        channel_add_future(channel, future, UINT64_MAX);
}

void channel_abort(struct channel *channel)
{
    channel_close(channel, NULL);
    channel->aborted = true;
    channel->socket_full = false; /* worth one more try */
    channel_flush_later(channel);
}

void channel_follow_shutdown(struct channel *channel)
{
    if (channel->loop->phase == LOOP_RUNNING)
        return;
    if (channel->state == CHANNEL_STATE_OPEN)
        pipeline_fire_event(channel, CHANNEL_SHUTTING_DOWN);
    if (channel->loop->phase == LOOP_CLOSING)
        channel_close(channel, NULL);
    else
        channel_abort(channel);
    channel_flush_later(channel); /* if it was lingering, it may now go sooner */
}

/* A shutdown waits for the peer's kernel, but not for its program. */
static bool has_waited_enough(const struct channel *channel, uint64_t quiet_ms)
{
    return channel->state == CHANNEL_STATE_LINGERING &&
           channel->linger->delivered == channel->bytes_sent &&
           (quiet_ms >= READING_TIME_MS || channel->loop->phase != LOOP_RUNNING);
}

static void check_progress(struct timer *timer)
{
    struct channel_linger *linger = CONTAINER_OF(timer, struct channel_linger, timer);
    struct channel *channel = linger->channel;
    uint64_t now_ms = event_loop_now_ms(channel->loop);
    uint64_t delivered = channel_delivered_bytes(channel);
    if (delivered != linger->delivered) {
        linger->delivered = delivered;
        linger->progress_ms = now_ms;
    }

    uint32_t limit_ms = channel->options->linger_ms;
    uint64_t quiet_ms = now_ms - linger->progress_ms;
    if (quiet_ms >= (limit_ms != 0 ? limit_ms : DEFAULT_LINGER_MS)) {
        if (channel->output.length > 0)
            channel_fail_output(channel, -ETIMEDOUT);
        channel_abort(channel);
    } else if (has_waited_enough(channel, quiet_ms)) {
        channel_abort(channel);
    } else {
        if (linger->interval_ms < LONGEST_CHECK_MS)
            linger->interval_ms *= 2;
        event_loop_schedule(channel->loop, timer, linger->interval_ms);
    }
}

static void keep_waiting(struct channel *channel)
{
    if (channel->input_ready && channel_wants_input(channel))
        channel_read_later(channel);
    if (channel->linger != NULL)
        return;
    channel->linger = reactor_alloc(sizeof *channel->linger);
    *channel->linger = (struct channel_linger){
        .timer.run = check_progress,
        .channel = channel,
        .interval_ms = FIRST_CHECK_MS,
        .progress_ms = event_loop_now_ms(channel->loop),
    };
    event_loop_schedule(channel->loop, &channel->linger->timer, FIRST_CHECK_MS);
}

static void dismiss_handlers(struct channel *channel)
{
    REACTOR_TRACE("close", "fd %d", channel_fd(channel));
    if (channel->output.length > 0)
        channel_fail_output(channel, -ECONNABORTED);
    output_queue_clear(&channel->output);
    channel->socket_full = false;
    channel->state = CHANNEL_STATE_LINGERING;
    channel_complete_futures(channel, UINT64_MAX);
    pipeline_fire_event(channel, CHANNEL_INACTIVE);
    pipeline_clear(channel);
}

static bool must_linger(const struct channel *channel)
{
    return !channel->aborted && !channel->input_ended && channel->output_error == 0;
}

static bool has_nothing_in_flight(const struct channel *channel)
{
    int unread;
    return ioctl(channel_fd(channel), FIONREAD, &unread) == 0 && unread == 0 &&
           channel_delivered_bytes(channel) == channel->bytes_sent;
}

static void destroy(struct channel *channel)
{
    REACTOR_TRACE("state", "fd %d: freed", channel_fd(channel));
    if (channel->linger != NULL)
        event_loop_cancel(channel->loop, &channel->linger->timer);
    event_loop_close_watcher(channel->loop, &channel->watcher);
    channel_detach(channel);
    free(channel->linger);
    free(channel->proxied_peer);
    reactor_memory_count(-(int64_t)sizeof *channel);
    free(channel);
}

bool channel_advance_close(struct channel *channel)
{
    bool was_closing = channel->state == CHANNEL_STATE_CLOSING;
    if (was_closing) {
        if (channel->output.length > 0 && channel->aborted)
            channel_send_queued(channel); /* a callback may have written since this turn's flush */
        if (channel->output.length > 0 && !channel->aborted) {
            keep_waiting(channel);
            return false;
        }
        dismiss_handlers(channel);
    }
    if (must_linger(channel) && channel->loop->phase != LOOP_RUNNING &&
        has_nothing_in_flight(channel))
        channel->aborted = true;
    if (must_linger(channel) && was_closing && shutdown(channel_fd(channel), SHUT_WR) < 0)
        channel->aborted = true;
    if (must_linger(channel)) {
        if (was_closing)
            REACTOR_TRACE("state", "fd %d: lingering", channel_fd(channel));
        keep_waiting(channel);
        return false;
    }
    destroy(channel);
    return true;
}

/* From the socket into the pipeline. Runs on the channel's loop.
 *
 * A channel gets one read a turn, into the buffer that the whole loop shares. If that may have left
 * something, the channel joins the back of the loop's readable list. The list remembers what an
 * edge-triggered epoll will not say again, so a flood takes turns with everyone else. */
#include "channel_private.h"

#include "../clock.h"
#include "../log.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>

bool channel_is_reading(const struct channel *channel)
{
    return channel->state == CHANNEL_STATE_OPEN && !channel->paused;
}

/* A closing channel reads only to discard: a peer that is stuck sending would never take our last
 * output, and closing a socket with unread input resets the connection. */
bool channel_wants_input(const struct channel *channel)
{
    return !channel->input_ended &&
           (channel_is_reading(channel) || channel->state >= CHANNEL_STATE_CLOSING);
}

void channel_read_later(struct channel *channel)
{
    if (list_is_empty(&channel->readable_link))
        list_append(&channel->loop->readable, &channel->readable_link);
}

/* Returns how many bytes it got. */
static size_t receive(struct channel *channel)
{
    struct event_loop *loop = channel->loop;
    int fd = channel_fd(channel);
    ssize_t count = recv(fd, loop->read_buffer, EVENT_LOOP_READ_BUFFER_SIZE, 0);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
        channel->input_ready = errno == EINTR;
        REACTOR_TRACE("read", "fd %d: nothing yet", fd);
        return 0;
    }
    if (count <= 0) {
        REACTOR_TRACE("read", "fd %d: %s", fd, count == 0 ? "end of input" : strerror(errno));
        channel->input_ended = true;
        channel_flush_later(channel);
        return 0;
    }

    REACTOR_TRACE("read", "fd %d: %zd bytes", fd, count);
    event_loop_count(&loop->counters.bytes_read, (uint64_t)count);
    loop->last_read_ns = reactor_coarse_ns();
    channel->partly_heard = true;
    channel->input_ready = count == EVENT_LOOP_READ_BUFFER_SIZE || channel->read_to_the_end;
    if (channel->state == CHANNEL_STATE_OPEN) {
        struct pipeline_message message = {.kind = PIPELINE_BYTES,
                                           .bytes = {loop->read_buffer, (size_t)count, NULL}};
        pipeline_fire_read(channel, &message);
    }
    return (size_t)count;
}

/* Decoders hear this and deliver what they held back. */
static void report_resumption(struct channel *channel)
{
    if (!channel->resumed || !channel_is_reading(channel))
        return;
    channel->resumed = false;
    pipeline_fire_event(channel, CHANNEL_READING_RESUMED);
}

/* Not while paused or just resumed, since a decoder may still hold frames then. */
static void report_end_of_input(struct channel *channel)
{
    if (!channel->input_ended || channel->input_end_reported || channel->resumed ||
        !channel_is_reading(channel))
        return;
    channel->input_end_reported = true;
    pipeline_fire_event(channel, CHANNEL_INPUT_ENDED);
}

static bool has_input_to_take(const struct channel *channel)
{
    return channel->input_ready && channel_wants_input(channel);
}

void channel_read(struct channel *channel)
{
    report_resumption(channel);
    if (has_input_to_take(channel))
        receive(channel);
    report_end_of_input(channel);
    if (has_input_to_take(channel))
        channel_read_later(channel);
}

void channel_pause_reading(struct channel *channel)
{
    assert(event_loop_is_current(channel->loop));
    if (!channel->paused)
        REACTOR_TRACE("state", "fd %d: reading paused", channel_fd(channel));
    channel->paused = true;
}

void channel_resume_reading(struct channel *channel)
{
    assert(event_loop_is_current(channel->loop));
    if (!channel->paused || channel->state != CHANNEL_STATE_OPEN || channel->move != NULL)
        return;
    REACTOR_TRACE("state", "fd %d: reading resumed", channel_fd(channel));
    channel->paused = false;
    channel->resumed = true;
    channel_read_later(channel);
    channel_flush_later(channel);
}

bool channel_peer_has_hung_up(const struct channel *channel)
{
    struct pollfd socket = {.fd = channel_fd(channel), .events = POLLRDHUP};
    return poll(&socket, 1, 0) > 0;
}

void channel_drain_input(struct channel *channel)
{
    channel_resume_reading(channel);
    report_resumption(channel);

    /* Only what is there now, so that a fast sender cannot keep us here. The read after that finds
     * the end of input, if it has come. */
    int waiting = 0;
    if (ioctl(channel_fd(channel), FIONREAD, &waiting) < 0)
        waiting = 0;
    size_t taken = 0;
    while (taken <= (size_t)waiting && channel_is_reading(channel) && !channel->input_ended) {
        size_t count = receive(channel);
        if (count == 0)
            break;
        taken += count;
    }
    report_end_of_input(channel);
    if (has_input_to_take(channel))
        channel_read_later(channel);
}

/* One stream socket with its pipeline and its queue of output: Netty's Channel.
 *
 * Only the thread of the channel's loop may touch it; others hold a channel_handle. No function
 * here calls a handler's inbound side or a future before it returns, except channel_drain_input,
 * and a channel is freed only between callbacks. So any callback may write to or close
 * any channel. */
#ifndef REACTOR_CHANNEL_H
#define REACTOR_CHANNEL_H

#include "byte_buf.h"
#include "event_loop.h"

#ifdef __cplusplus
extern "C" {
#endif

struct channel;

/* Netty's ChannelFuture with its listener; lives inside the caller's struct. `done` runs exactly
 * once, on the channel's loop, with 0 or a negative errno. Every function takes NULL for none. */
struct future {
    void (*done)(struct future *future, int result);
    struct future *next; /* the channel's, as is the rest */
    uint64_t position;
};

/* Names a channel without keeping it alive. Copy it to any thread. All zero names none. */
struct channel_handle {
    struct event_loop *loop;
    uint32_t slot;
    uint32_t generation;
};

enum {
    CHANNEL_ADDRESS_SIZE = 56,
};

struct event_loop *channel_loop(const struct channel *channel);
int channel_fd(const struct channel *channel); /* for log lines */
struct channel_handle channel_handle(const struct channel *channel);

/* On handle.loop only. NULL once the channel has closed or moved. */
struct channel *channel_from_handle(struct channel_handle handle);

/* Any thread. Writes the bytes through the pipeline, on the channel's loop. */
void channel_post_write(struct channel_handle handle, struct byte_slice bytes,
                        struct future *future);

/* The peer as "ADDR:PORT", or what channel_set_peer was told by a proxy. */
void channel_peer(const struct channel *channel, char address[CHANNEL_ADDRESS_SIZE]);
void channel_set_peer(struct channel *channel, const char *address);

/* False from when queued output passes the high water mark until it falls to the low one. Output
 * is offered to the socket before it counts as too much. Writes are queued all the same. */
bool channel_is_writable(const struct channel *channel);
size_t channel_queued_bytes(const struct channel *channel);

/* Bytes written since the start: those sent, and those still queued. */
uint64_t channel_written_bytes(const struct channel *channel);

/* Bytes that have left the kernel's send buffer. It shows a slow reader's progress long before
 * EPOLLOUT does, at the cost of a system call. */
uint64_t channel_delivered_bytes(const struct channel *channel);

/* Pausing stops the reads, and stops decoders after the current frame. Nothing is lost meanwhile:
 * an end of input, a reset or a failed write is reported only after all input that came before it.
 * Not counted. A pause that ends within the same turn costs no system call. */
void channel_pause_reading(struct channel *channel);
void channel_resume_reading(struct channel *channel);
bool channel_is_reading(const struct channel *channel); /* not paused, not closing */

/* Whether the peer has closed or reset its side, even if a pause keeps us from reading that far. It
 * costs a system call. */
bool channel_peer_has_hung_up(const struct channel *channel);

/* Resumes reading and runs, before it returns, what decoders and the kernel hold at this moment
 * through the pipeline. For a task or timer; not from inside any channel's read. */
void channel_drain_input(struct channel *channel);

/* Netty's deregister and register. Pauses reading; later in this turn handlers get CHANNEL_LEAVING
 * and handles go stale; then, from a task on `loop`, handlers get CHANNEL_ARRIVED, with reading
 * still paused. Moving to the channel's own loop gives the same events and makes no system call. A
 * channel that is closed before it leaves just closes. */
void channel_move(struct channel *channel, struct event_loop *loop);

/* Stops reading, and closes once the output is flushed, or after a linger time if the peer takes
 * none. Unread input does not turn the close into a reset that destroys that output. Later writes
 * fail with -EPIPE. Harmless when repeated. */
void channel_close(struct channel *channel, struct future *future);

/* Closes in this turn, after one last try at sending what is queued. */
void channel_abort(struct channel *channel);

#ifdef __cplusplus
}
#endif

#endif

/* The inside of a channel, for the library's own files.
 *
 * The public calls only note what is wanted and put the channel on one of its loop's two lists. The
 * loop acts on those notes between callbacks: channel_read delivers input, and channel_flush
 * sends, closes, moves and tells epoll. That is why no callback can pull a channel away from
 * under another. */
#ifndef REACTOR_CHANNEL_PRIVATE_H
#define REACTOR_CHANNEL_PRIVATE_H

#include "../bootstrap.h"
#include "endpoint.h"
#include "event_loop_private.h"
#include "output_queue.h"

/* Apart from a move, a channel only goes down this list. */
enum channel_state {
    CHANNEL_STATE_OPEN,
    CHANNEL_STATE_IN_TRANSIT, /* between CHANNEL_LEAVING and CHANNEL_ARRIVED */
    CHANNEL_STATE_CLOSING,    /* flushing */
    CHANNEL_STATE_LINGERING,  /* closed, as far as handlers know; the kernel is still sending */
};

struct channel {
    /* What a write touches comes first, to share a cache line. */
    struct event_loop *loop;
    const struct channel_options *options;
    struct output_queue output;
    struct list flush_link;
    uint8_t state; /* an enum channel_state */
    bool has_outbound_handler : 1;
    bool has_removed_handler : 1;
    bool socket_full : 1; /* until EPOLLOUT */
    bool unwritable : 1;
    bool writability_changed : 1; /* and handlers have yet to hear */
    bool paused : 1;
    bool resumed : 1;         /* and handlers have yet to hear */
    bool input_ready : 1;     /* the socket may hold input */
    bool read_to_the_end : 1; /* a short read does not prove that it holds no more */
    bool partly_heard : 1;    /* bytes have come since idle_state.c last saw a message */
    bool input_ended : 1;
    bool input_end_reported : 1;
    bool close_announced : 1;
    bool aborted : 1;
    int output_error; /* 0, or the negative errno that ended all writing */

    struct watcher watcher;
    struct list readable_link;
    struct handler_context *first_handler;
    uint64_t bytes_sent;
    struct future *last_future; /* of a ring, so its `next` is the first */
    union {                     /* NULL unless one of them is waiting; a close cancels a move */
        struct channel_migration *move; /* while open */
        struct channel_linger *linger;  /* while closing or lingering */
    };
    char *proxied_peer;
    struct endpoint peer;
    uint32_t slot;
};

_Static_assert(sizeof(struct channel) <= 168, "every idle connection pays for each byte");

/* channel.c */

/* Any thread. The channel owns `fd`, and belongs to no loop yet. */
struct channel *channel_new(int fd, const union endpoint_address *peer,
                            const struct channel_options *options);
void channel_attach(struct channel *channel, struct event_loop *loop);
void channel_detach(struct channel *channel);
void channel_activate(struct channel *channel, struct event_loop *loop);
void channel_flush(struct channel *channel);

static inline void channel_flush_later(struct channel *channel)
{
    if (list_is_empty(&channel->flush_link))
        list_append(&channel->loop->to_flush, &channel->flush_link);
}

/* channel_input.c */
void channel_read(struct channel *channel);
void channel_read_later(struct channel *channel);
bool channel_wants_input(const struct channel *channel);

/* channel_output.c */
void channel_enqueue(struct channel *channel, const struct pipeline_message *message,
                     struct future *future);
void channel_send_queued(struct channel *channel);
void channel_fail_output(struct channel *channel, int error);

/* channel_futures.c */
void channel_add_future(struct channel *channel, struct future *future, uint64_t position);
void channel_complete_futures(struct channel *channel, uint64_t up_to_position);
void channel_complete_later(struct event_loop *loop, struct future *future, int result);

/* channel_move.c */

/* Any thread. Posts a new channel to the loop that will activate it. */
void channel_hand_over(struct channel *channel, struct event_loop *loop);

/* Returns whether it left. If so, it is no longer this thread's to touch. */
bool channel_leave(struct channel *channel);
void channel_cancel_move(struct channel *channel);

/* channel_close.c */

/* Takes a closing channel as far as it can go now. Returns whether it was freed. */
bool channel_advance_close(struct channel *channel);

/* Closes or aborts the channel if its loop is shutting down. */
void channel_follow_shutdown(struct channel *channel);

/* pipeline.c: calls that start at one end, and the end of removed handlers. */
void pipeline_fire_read(struct channel *channel, struct pipeline_message *message);
void pipeline_fire_event(struct channel *channel, enum channel_event event);
void pipeline_announce_close(struct channel *channel);
void pipeline_sweep(struct channel *channel);
void pipeline_clear(struct channel *channel);

/* connector.c */

/* Returns 0 or a negative errno. */
int channel_options_apply(const struct channel_options *options, int fd);

#endif

/* A channel's place on its loop: its slot, its events, and what epoll is asked to report.
 * Runs on the channel's loop. */
#include "channel_private.h"

#include "../log.h"
#include "../memory.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>

/* An event only makes notes. The reading and writing follow later in the turn. */
static void channel_ready(struct watcher *watcher, uint32_t events)
{
    struct channel *channel = CONTAINER_OF(watcher, struct channel, watcher);
    uint32_t broken = events & (EPOLLERR | EPOLLHUP);
    REACTOR_TRACE("event", "fd %d:%s%s%s", watcher->fd, events & EPOLLIN ? " readable" : "",
                  events & EPOLLOUT ? " writable" : "", broken ? " hung up" : "");

    /* A short read normally proves the socket empty, but it also stops short of an end of file and
     * of urgent data, and no second edge would announce those. */
    if (broken || (events & (EPOLLRDHUP | EPOLLPRI)))
        channel->read_to_the_end = true;
    if (broken || (events & EPOLLIN)) {
        channel->input_ready = true;
        if (channel_wants_input(channel))
            channel_read_later(channel);
        else
            channel_flush_later(channel);
    }
    if (channel->socket_full && (broken || (events & EPOLLOUT))) {
        channel->socket_full = false;
        channel_flush_later(channel);
    }
}

static uint32_t wanted_events(const struct channel *channel)
{
    /* Edges come once each, so we can ask for all of them and never call epoll_ctl again. */
    if (channel->loop->trigger == EVENT_LOOP_EDGE)
        return EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI | EPOLLET;

    /* A level repeats until it is dealt with, so we stop asking for what we will not deal with. A
     * pause therefore costs nothing until input arrives. Asking for nothing deregisters, which is
     * the only way to silence EPOLLERR and EPOLLHUP. */
    bool ignoring_input =
        channel->input_ended || (channel->input_ready && !channel_wants_input(channel));
    return (ignoring_input ? 0 : EPOLLIN) | (channel->socket_full ? EPOLLOUT : 0);
}

static void update_interest(struct channel *channel)
{
    int result = event_loop_watch(channel->loop, &channel->watcher, wanted_events(channel));
    if (result < 0) {
        reactor_log_at(REACTOR_LOG_WARNING, "fd %d: closing: epoll_ctl: %s", channel_fd(channel),
                       strerror(-result));
        channel_abort(channel);
    }
}

void channel_flush(struct channel *channel)
{
    if (channel->state == CHANNEL_STATE_IN_TRANSIT)
        return;

    channel_send_queued(channel);
    if (channel->writability_changed && channel->state == CHANNEL_STATE_OPEN) {
        channel->writability_changed = false;
        pipeline_fire_event(channel, CHANNEL_WRITABILITY_CHANGED);
    }
    if (channel->has_removed_handler)
        pipeline_sweep(channel);

    if (channel->state == CHANNEL_STATE_OPEN && channel->move != NULL && channel_leave(channel))
        return;
    if (channel->state != CHANNEL_STATE_OPEN && channel_advance_close(channel))
        return;
    update_interest(channel);
}

struct channel *channel_new(int fd, const union endpoint_address *peer,
                            const struct channel_options *options)
{
    struct channel *channel = reactor_alloc(sizeof *channel);
    *channel = (struct channel){
        .watcher = {.ready = channel_ready, .fd = fd},
        .options = options,
        .peer = endpoint_from(peer),
    };
    reactor_memory_count((int64_t)sizeof *channel);
    list_init(&channel->flush_link);
    list_init(&channel->readable_link);
    return channel;
}

static void publish_channel_count(struct event_loop *loop)
{
    atomic_store_explicit(&loop->counters.channels, loop->channels.taken, memory_order_relaxed);
}

void channel_attach(struct channel *channel, struct event_loop *loop)
{
    channel->loop = loop;
    channel->state = CHANNEL_STATE_OPEN;
    output_queues_memory += output_queue_memory(&channel->output);
    channel->slot = channel_slots_take(&loop->channels, channel);
    publish_channel_count(loop);
    channel_flush_later(channel);
}

void channel_detach(struct channel *channel)
{
    list_remove(&channel->flush_link);
    list_remove(&channel->readable_link);
    output_queues_memory -= output_queue_memory(&channel->output);
    channel_slots_vacate(&channel->loop->channels, channel->slot);
    publish_channel_count(channel->loop);
}

void channel_activate(struct channel *channel, struct event_loop *loop)
{
    channel_attach(channel, loop);
    REACTOR_TRACE("state", "fd %d: open", channel_fd(channel));
    if (channel->options->initialize != NULL)
        channel->options->initialize(channel, channel->options->context);
    pipeline_fire_event(channel, CHANNEL_ACTIVE);
    channel_follow_shutdown(channel);
}

struct event_loop *channel_loop(const struct channel *channel)
{
    return channel->loop;
}

int channel_fd(const struct channel *channel)
{
    return channel->watcher.fd;
}

struct channel_handle channel_handle(const struct channel *channel)
{
    struct event_loop *loop = channel->loop;
    assert(event_loop_is_current(loop));
    return (struct channel_handle){loop, channel->slot,
                                   loop->channels.slots[channel->slot].generation};
}

struct channel *channel_from_handle(struct channel_handle handle)
{
    if (handle.loop == NULL)
        return NULL;
    assert(event_loop_is_current(handle.loop));
    const struct channel_slot *slot = &handle.loop->channels.slots[handle.slot];
    if (slot->generation != handle.generation || slot->channel->state == CHANNEL_STATE_LINGERING)
        return NULL;
    return slot->channel;
}

void channel_peer(const struct channel *channel, char address[CHANNEL_ADDRESS_SIZE])
{
    if (channel->proxied_peer != NULL)
        (void)snprintf(address, CHANNEL_ADDRESS_SIZE, "%s", channel->proxied_peer);
    else
        endpoint_format(&channel->peer, address);
}

void channel_set_peer(struct channel *channel, const char *address)
{
    size_t size = strlen(address) + 1;
    channel->proxied_peer = reactor_realloc(channel->proxied_peer, size);
    memcpy(channel->proxied_peer, address, size);
}

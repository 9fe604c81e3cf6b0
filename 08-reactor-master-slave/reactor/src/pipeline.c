/* The list of handlers, and the walk along it. Runs on the channel's loop.
 *
 * A removed handler is only marked, and calls skip it. It is unlinked and freed at the end of the
 * turn, when no callback can be running. The tail has no context: it is what happens to a call that
 * finds no handler. */
#include "../pipeline.h"

#include "../log.h"
#include "../memory.h"
#include "channel_private.h"

#include <assert.h>
#include <stdlib.h>

struct handler_context *pipeline_last(const struct channel *channel)
{
    struct handler_context *context = channel->first_handler;
    while (context != NULL && context->next != NULL)
        context = context->next;
    return context;
}

static void join(struct channel *channel, struct handler_context *previous,
                 struct handler_context *next)
{
    if (previous != NULL)
        previous->next = next;
    else
        channel->first_handler = next;
    if (next != NULL)
        next->previous = previous;
}

static size_t context_size(const struct handler *handler)
{
    return sizeof(struct handler_context) + handler->state_size;
}

static struct handler_context *insert(struct channel *channel, struct handler_context *previous,
                                      const struct handler *handler, struct handler_context *next)
{
    assert(event_loop_is_current(channel->loop));
    struct handler_context *context = reactor_alloc_zeroed(context_size(handler));
    reactor_memory_count((int64_t)context_size(handler));
    context->handler = handler;
    context->channel = channel;
    REACTOR_TRACE("handler", "fd %d: added %s", channel_fd(channel),
                  handler->name != NULL ? handler->name : "one with no name");
    join(channel, previous, context);
    join(channel, context, next);
    if (handler->write != NULL)
        channel->has_outbound_handler = true;
    return context;
}

struct handler_context *pipeline_add_last(struct channel *channel, const struct handler *handler)
{
    return insert(channel, pipeline_last(channel), handler, NULL);
}

struct handler_context *pipeline_add_before(struct handler_context *next,
                                            const struct handler *handler)
{
    return insert(next->channel, next->previous, handler, next);
}

struct handler_context *pipeline_find(const struct channel *channel, const struct handler *handler)
{
    struct handler_context *context = channel->first_handler;
    while (context != NULL && (context->removed || context->handler != handler))
        context = context->next;
    return context;
}

void pipeline_remove(struct handler_context *context)
{
    assert(event_loop_is_current(context->channel->loop));
    context->removed = true;
    context->channel->has_removed_handler = true;
    channel_flush_later(context->channel);
}

static void free_handler(struct channel *channel, struct handler_context *context)
{
    context->removed = true;
    if (context->handler->removed != NULL)
        context->handler->removed(context);
    join(channel, context->previous, context->next);
    reactor_memory_count(-(int64_t)context_size(context->handler));
    free(context);
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot know that neighbours point at each other, and
 * so that `join` leaves no link to the handler that is freed. */
void pipeline_sweep(struct channel *channel)
{
    channel->has_removed_handler = false;
    /* From the start after each, since a `removed` callback may change the list. */
    for (struct handler_context *context = channel->first_handler; context != NULL;) {
        if (context->removed) {
            free_handler(channel, context);
            context = channel->first_handler;
        } else {
            context = context->next;
        }
    }
}

void pipeline_clear(struct channel *channel)
{
    while (channel->first_handler != NULL)
        free_handler(channel, channel->first_handler);
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

static void read_from(struct handler_context *context, struct pipeline_message *message)
{
    while (context != NULL && (context->removed || context->handler->read == NULL))
        context = context->next;
    if (context != NULL)
        context->handler->read(context, message);
}

void pipeline_fire_read(struct channel *channel, struct pipeline_message *message)
{
    read_from(channel->first_handler, message);
}

void handler_fire_read(struct handler_context *context, struct pipeline_message *message)
{
    read_from(context->next, message);
}

static void event_from(struct channel *channel, struct handler_context *context,
                       enum channel_event event)
{
    while (context != NULL && (context->removed || context->handler->event == NULL))
        context = context->next;
    if (context != NULL)
        context->handler->event(context, event);
    else if (event == CHANNEL_INPUT_ENDED || event == CHANNEL_READ_IDLE ||
             event == CHANNEL_WRITE_IDLE)
        channel_close(channel, NULL);
}

void pipeline_fire_event(struct channel *channel, enum channel_event event)
{
    event_from(channel, channel->first_handler, event);
}

void handler_fire_event(struct handler_context *context, enum channel_event event)
{
    event_from(context->channel, context->next, event);
}

void handler_fire_error(struct handler_context *context, const char *cause)
{
    struct handler_context *next = context->next;
    while (next != NULL && (next->removed || next->handler->error == NULL))
        next = next->next;
    if (next != NULL) {
        next->handler->error(next, cause);
        return;
    }
    char peer[CHANNEL_ADDRESS_SIZE];
    channel_peer(context->channel, peer);
    reactor_log_at(REACTOR_LOG_WARNING, "fd %d (%s): closing: %s", channel_fd(context->channel),
                   peer, cause);
    channel_close(context->channel, NULL);
}

void pipeline_announce_close(struct channel *channel)
{
    struct handler_context *context = pipeline_last(channel);
    for (; context != NULL; context = context->previous) {
        if (!context->removed && context->handler->closing != NULL)
            context->handler->closing(context);
    }
}

static void write_from(struct channel *channel, struct handler_context *context,
                       struct pipeline_message *message, struct future *future)
{
    if (!channel->has_outbound_handler)
        context = NULL;
    while (context != NULL && (context->removed || context->handler->write == NULL))
        context = context->previous;
    if (context != NULL)
        context->handler->write(context, message, future);
    else
        channel_enqueue(channel, message, future);
}

void handler_write(struct handler_context *context, struct pipeline_message *message,
                   struct future *future)
{
    write_from(context->channel, context->previous, message, future);
}

void handler_write_bytes(struct handler_context *context, const void *data, size_t length)
{
    struct pipeline_message message = {.kind = PIPELINE_BYTES, .bytes = {data, length, NULL}};
    handler_write(context, &message, NULL);
}

void channel_write(struct channel *channel, struct pipeline_message *message, struct future *future)
{
    write_from(channel, pipeline_last(channel), message, future);
}

/* One timer a channel serves both directions. Runs on the channel's loop. */
#include "../idle_state.h"

#include "../clock.h"
#include "../log.h"
#include "../memory.h"
#include "channel_private.h"

#include <inttypes.h>

enum {
    LONG_DELAY_MS = 100, /* a timer this late shows that the loop was held up */
};

/* Times are the low 32 bits of the clock. Only their differences are used, so they may wrap. */
struct idle_direction {
    uint32_t limit_ms;
    uint32_t active_ms;
};

struct idle_state {
    struct timer timer;
    struct idle_direction read;
    struct idle_direction write;
};

/* The loop's own time stands still during a turn. If the process was stopped in the middle of one,
 * input that it read afterwards would be dated before the stop, and its peer would seem silent. */
static uint32_t now_ms(const struct handler_context *context)
{
    const struct event_loop *loop = context->channel->loop;
    uint64_t now_ns = loop->last_read_ns > loop->now_ns ? loop->last_read_ns : loop->now_ns;
    return (uint32_t)(now_ns / REACTOR_NS_PER_MS);
}

/* Idle means more than the limit, because the clock's reading is rounded down. */
static uint64_t ms_until_idle(struct idle_direction direction, uint32_t now)
{
    uint32_t quiet_ms = now - direction.active_ms;
    if (direction.limit_ms == 0)
        return UINT64_MAX;
    return quiet_ms > direction.limit_ms ? 0 : (uint64_t)(direction.limit_ms - quiet_ms) + 1;
}

static void arm(struct handler_context *context)
{
    struct idle_state *idle = handler_state(context);
    uint64_t read_ms = ms_until_idle(idle->read, now_ms(context));
    uint64_t write_ms = ms_until_idle(idle->write, now_ms(context));
    uint64_t delay_ms = read_ms < write_ms ? read_ms : write_ms;
    if (delay_ms == UINT64_MAX)
        event_loop_cancel(context->channel->loop, &idle->timer);
    else
        event_loop_schedule(context->channel->loop, &idle->timer, delay_ms);
}

static void raise_if_idle(struct handler_context *context, struct idle_direction *direction,
                          enum channel_event event)
{
    if (context->removed || context->channel->state != CHANNEL_STATE_OPEN ||
        ms_until_idle(*direction, now_ms(context)) > 0)
        return;
    REACTOR_TRACE("handler", "fd %d: idle, nothing %s for %" PRIu32 " ms",
                  channel_fd(context->channel), event == CHANNEL_READ_IDLE ? "read" : "written",
                  direction->limit_ms);
    direction->active_ms = now_ms(context);
    handler_fire_event(context, event);
}

/* The peer's time is up, but the silence may be our own. If the process was stopped, or the loop
 * had more to do than fits in a turn, the peer's input is waiting in the socket. */
static void listen_once_more(struct handler_context *context, struct idle_direction *read)
{
    struct channel *channel = context->channel;
    /* Reading has just resumed, and this channel's turn to read is still to come. */
    bool was_kept_waiting = channel->resumed && channel->input_ready;
    if (!was_kept_waiting) {
        channel_drain_input(channel);
        /* A message larger than the socket's buffer cannot arrive whole while we do not read. */
        uint64_t quiet_ms = (uint32_t)(now_ms(context) - read->active_ms);
        was_kept_waiting =
            channel->partly_heard && quiet_ms > (uint64_t)read->limit_ms + LONG_DELAY_MS;
    }
    channel->partly_heard = false;
    if (was_kept_waiting)
        read->active_ms = now_ms(context);
}

static void idle_check(struct timer *timer)
{
    struct idle_state *idle = CONTAINER_OF(timer, struct idle_state, timer);
    struct handler_context *context = (struct handler_context *)idle - 1;
    const struct channel *channel = context->channel;

    if (channel_is_reading(channel) && ms_until_idle(idle->read, now_ms(context)) == 0)
        listen_once_more(context, &idle->read);
    raise_if_idle(context, &idle->read, CHANNEL_READ_IDLE);
    raise_if_idle(context, &idle->write, CHANNEL_WRITE_IDLE);
    if (channel->state == CHANNEL_STATE_OPEN)
        arm(context);
}

static void idle_read(struct handler_context *context, struct pipeline_message *message)
{
    struct idle_state *idle = handler_state(context);
    idle->read.active_ms = now_ms(context);
    context->channel->partly_heard = false;
    handler_fire_read(context, message);
}

static void idle_write(struct handler_context *context, struct pipeline_message *message,
                       struct future *future)
{
    struct idle_state *idle = handler_state(context);
    idle->write.active_ms = now_ms(context);
    handler_write(context, message, future);
}

static void idle_stop(struct handler_context *context)
{
    struct idle_state *idle = handler_state(context);
    event_loop_cancel(context->channel->loop, &idle->timer);
}

static void idle_event(struct handler_context *context, enum channel_event event)
{
    if (event == CHANNEL_ARRIVED)
        arm(context);
    handler_fire_event(context, event);
    if (event == CHANNEL_LEAVING)
        idle_stop(context);
}

static const struct handler read_idle_handler = {
    .name = "idle",
    .state_size = sizeof(struct idle_state),
    .read = idle_read,
    .event = idle_event,
    .removed = idle_stop,
};

/* Kept apart so that writes make no stop here unless someone watches them. */
static const struct handler read_write_idle_handler = {
    .name = "idle",
    .state_size = sizeof(struct idle_state),
    .read = idle_read,
    .write = idle_write,
    .event = idle_event,
    .removed = idle_stop,
};

struct handler_context *idle_state_add(struct channel *channel, uint32_t read_ms, uint32_t write_ms)
{
    struct handler_context *context = pipeline_add_last(channel, &read_idle_handler);
    struct idle_state *idle = handler_state(context);
    idle->timer.run = idle_check;
    idle_state_set(context, read_ms, write_ms);
    return context;
}

void idle_state_set(struct handler_context *context, uint32_t read_ms, uint32_t write_ms)
{
    struct idle_state *idle = handler_state(context);
    idle->read = (struct idle_direction){read_ms, now_ms(context)};
    idle->write = (struct idle_direction){write_ms, now_ms(context)};
    if (write_ms != 0) {
        context->handler = &read_write_idle_handler;
        context->channel->has_outbound_handler = true;
    }
    arm(context);
}

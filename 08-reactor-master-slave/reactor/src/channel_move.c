/* How a channel gets to a loop: new from the boss, or moved from another loop. Either way it
 * travels as a task, and the sender never touches it after posting that. */
#include "channel_private.h"

#include "../log.h"
#include "../memory.h"
#include "../thread.h"

#include <assert.h>
#include <stdlib.h>

struct channel_migration {
    struct task task;
    struct channel *channel;
    struct event_loop *destination;
};

static struct channel_migration *migration_new(struct channel *channel,
                                               struct event_loop *destination,
                                               void (*arrive)(struct task *task))
{
    struct channel_migration *migration = reactor_alloc(sizeof *migration);
    *migration = (struct channel_migration){{.run = arrive}, channel, destination};
    return migration;
}

static void migration_start(struct channel_migration *migration)
{
    REACTOR_TRACE("handoff", "fd %d: to %s", channel_fd(migration->channel),
                  migration->destination->name);
    event_loop_post(migration->destination, &migration->task);
}

static void arrive_new(struct task *task)
{
    struct channel_migration *migration = CONTAINER_OF(task, struct channel_migration, task);
    channel_activate(migration->channel, migration->destination);
    free(migration);
}

void channel_hand_over(struct channel *channel, struct event_loop *loop)
{
    migration_start(migration_new(channel, loop, arrive_new));
}

static void arrive_moved(struct task *task)
{
    struct channel_migration *migration = CONTAINER_OF(task, struct channel_migration, task);
    struct channel *channel = migration->channel;
    channel_attach(channel, migration->destination);
    free(migration);
    pipeline_fire_event(channel, CHANNEL_ARRIVED);
    channel_follow_shutdown(channel);
}

void channel_move(struct channel *channel, struct event_loop *loop)
{
    assert(event_loop_is_current(channel->loop));
    if (channel->state != CHANNEL_STATE_OPEN)
        return;
    channel_cancel_move(channel);
    channel_pause_reading(channel);
    channel->move = migration_new(channel, loop, arrive_moved);
    channel_flush_later(channel);
}

void channel_cancel_move(struct channel *channel)
{
    free(channel->move);
    channel->move = NULL;
}

bool channel_leave(struct channel *channel)
{
    pipeline_fire_event(channel, CHANNEL_LEAVING);
    pipeline_sweep(channel);
    struct channel_migration *migration = channel->move;
    if (migration == NULL)
        return false; /* a handler has just closed it */

    if (migration->destination != channel->loop)
        reactor_require(-event_loop_watch(channel->loop, &channel->watcher, 0), "epoll_ctl");
    channel_detach(channel);
    channel->state = CHANNEL_STATE_IN_TRANSIT;
    channel->move = NULL;
    migration_start(migration);
    return true;
}

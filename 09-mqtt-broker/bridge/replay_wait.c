#include "bridge/replay_wait.h"

#include "reactor/memory.h"

enum {
    QUIET_MS = 1000,
    /* Live messages on ever new topics look like a replay that has no end. */
    MAX_ROUNDS = 60,
};

/* A broker that is waiting for our PUBACKs may have more to send, however quiet it is. */
static void begin_round(struct replay_wait *wait)
{
    wait->has_heard = wait->remote->owed_acks > 0;
    link_ping(wait->remote);
    event_loop_schedule(wait->remote->loop, &wait->timer, QUIET_MS);
}

static void end_round(struct timer *timer)
{
    struct replay_wait *wait = CONTAINER_OF(timer, struct replay_wait, timer);
    if (wait->remote->unanswered_pings > 0)
        event_loop_schedule(wait->remote->loop, timer, QUIET_MS);
    else if (wait->has_heard && ++wait->rounds < MAX_ROUNDS)
        begin_round(wait);
    else
        wait->done(wait);
}

void replay_wait_start(struct replay_wait *wait)
{
    wait->timer.run = end_round;
    wait->rounds = 0;
    begin_round(wait);
}

void replay_wait_cancel(struct replay_wait *wait)
{
    event_loop_cancel(wait->remote->loop, &wait->timer);
}

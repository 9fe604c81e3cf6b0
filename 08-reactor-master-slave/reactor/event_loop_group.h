/* A set of loops that start and stop together: Netty's EventLoopGroup. For the main thread. */
#ifndef REACTOR_EVENT_LOOP_GROUP_H
#define REACTOR_EVENT_LOOP_GROUP_H

#include "event_loop.h"

#ifdef __cplusplus
extern "C" {
#endif

struct event_loop_group;

enum event_loop_trigger {
    EVENT_LOOP_LEVEL,
    EVENT_LOOP_EDGE,
};

struct event_loop_group_options {
    const char *name; /* "worker" names the threads worker-1, worker-2, ... */
    size_t loops;     /* 0: one for each CPU that we may run on */
    enum event_loop_trigger trigger;
    bool unnumbered; /* the name as it stands, for a group of one such as "boss" */
    bool unpooled;   /* buffers come from malloc, to show what the pool buys */
};

/* The number of CPUs that we may run on. */
size_t event_loop_group_default_size(void);

/* Starts the threads, with signals blocked in them. Returns 0 or a negative errno. */
int event_loop_group_start(struct event_loop_group **group,
                           const struct event_loop_group_options *options);

/* Any thread. */
size_t event_loop_group_size(const struct event_loop_group *group);
struct event_loop *event_loop_group_at(const struct event_loop_group *group, size_t index);
struct event_loop *event_loop_group_next(struct event_loop_group *group); /* round robin */

/* Netty's shutdownGracefully; stop the boss group first. Closes listeners, sends every channel
 * CHANNEL_SHUTTING_DOWN and closes it, and aborts those not flushed by the deadline. Then waits
 * until no loop has a channel, a task or a business job left, counting what those tasks post to one
 * another, joins the threads and frees the group. Timers that are still scheduled never run. */
void event_loop_group_shutdown(struct event_loop_group *group, uint64_t deadline_ms);

#ifdef __cplusplus
}
#endif

#endif

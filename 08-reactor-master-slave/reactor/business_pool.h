/* Threads for slow work, so that it does not stall a loop: Netty's EventExecutorGroup. */
#ifndef REACTOR_BUSINESS_POOL_H
#define REACTOR_BUSINESS_POOL_H

#include "channel.h"

#ifdef __cplusplus
extern "C" {
#endif

struct business_pool;

/* Lives inside the caller's struct, which must not be a handler's state: a job can outlive that. */
struct business_job {
    void (*work)(struct business_job *job); /* on a pool thread; must not touch the channel */
    /* Afterwards, exactly once, on the channel's loop. `channel` is NULL if it closed meanwhile. */
    void (*done)(struct business_job *job, struct channel *channel);
    struct channel_handle channel; /* the pool's, as is the rest */
    struct task task;
    struct business_job *next;
};

/* Main thread. Returns 0 or a negative errno. */
int business_pool_start(struct business_pool **pool, size_t threads, size_t max_jobs);

/* On the channel's loop. One channel's jobs run one at a time, in order. Returns -EAGAIN when
 * `max_jobs` are waiting and -ESHUTDOWN after business_pool_stop; the job is then still yours. */
int business_pool_submit(struct business_pool *pool, struct channel *channel,
                         struct business_job *job);

/* Main thread. Finishes the accepted jobs and joins the threads. Call it before the loops shut down
 * if the jobs' replies should still be sent. Calling it afterwards is safe too. */
void business_pool_stop(struct business_pool *pool);

/* After business_pool_stop, and after the loops have shut down. */
void business_pool_free(struct business_pool *pool);

#ifdef __cplusplus
}
#endif

#endif

/* Threads for slow work, shared fairly among the clients that cause it. Any thread.
 *
 * Each job has a key, such as the address of the client that is logging in. Jobs with one key wait
 * in one line. A free thread picks a line at random, so a key with a thousand waiting jobs gets no
 * more turns than a key with one.
 *
 * Why not first come, first served? Suppose that clients give up after five seconds, and that the
 * wait has grown that long. The oldest job then always belongs to a client that is about to leave.
 * Every result comes too late, every client tries again, and the wait never shrinks. */
#ifndef BASE_FAIR_POOL_H
#define BASE_FAIR_POOL_H

#include "base/span.h"
#include "reactor/list.h"

struct fair_pool;

/* Lives inside the caller's struct. */
struct fair_job {
    /* It runs on a pool thread, which never touches the job afterwards. */
    void (*run)(struct fair_job *job);
    uint64_t submitted_ms;  /* on any monotonic clock */
    struct list link;       /* the pool's */
    struct fair_line *line; /* the pool's; NULL unless the job is waiting */
};

struct fair_pool_options {
    const char *name;   /* "login" names the threads login-1, login-2, ... */
    size_t max_threads; /* they start when they are first needed */
    size_t max_waiting; /* past this many jobs, only a key with none waiting may add one */

    /* If true, the jobs of one key run one at a time, in order. If false, they run side by side,
     * and a line that has grown more than a second long is served newest first, for the reason
     * above. */
    bool keeps_order;
};

struct fair_pool *fair_pool_new(struct fair_pool_options options);

/* Returns 0; or -EAGAIN if there is no room or no thread, and -ESHUTDOWN after fair_pool_stop. */
int fair_pool_submit(struct fair_pool *pool, struct span key, struct fair_job *job);

/* Takes back a job that is still waiting. False if a thread has already taken it. */
bool fair_pool_withdraw(struct fair_pool *pool, struct fair_job *job);

/* How many jobs no thread has taken yet. */
size_t fair_pool_waiting(struct fair_pool *pool);

/* Whether no job is waiting or running. */
bool fair_pool_is_idle(struct fair_pool *pool);

/* Waits for the jobs that are running, and ends the threads. Waiting jobs can still
 * be withdrawn. */
void fair_pool_stop(struct fair_pool *pool);

/* After fair_pool_stop. Passes each job that never ran to `discard`, and returns their number. */
size_t fair_pool_free(struct fair_pool *pool, void (*discard)(struct fair_job *job));

#endif

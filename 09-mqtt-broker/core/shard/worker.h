/* One loop's share of the broker. A session or a shared group has its home on the loop that its
 * name hashes to, and never moves; a connection moves there when its CONNECT arrives. Only the home
 * loop touches any of them, so nothing here has a lock. */
#ifndef CORE_SHARD_WORKER_H
#define CORE_SHARD_WORKER_H

#include "core/routing/delayed.h"
#include "core/routing/mailbox.h"
#include "core/state/counters.h"
#include "core/state/subscriptions.h"
#include "core/state/tombstones.h"
#include "include/settings.h"

/* Something that cannot go on until the disk, or another loop, has. */
struct waiter {
    struct list link;
    void (*resume)(struct waiter *waiter); /* looks again, and may wait again */
};

struct worker {
    /* Fixed; any loop may read these, the counters, and the subscriptions' interest. */
    struct broker *broker;
    const struct limits *limits;
    struct event_loop *loop;
    size_t index;
    bool checks_topics; /* there is an ACL file */

    struct counters counters;
    struct store *store;   /* NULL without --data-dir, and at the very end */
    struct access *access; /* borrowed from the broker */
    struct table sessions;
    struct endings endings;
    struct table groups;
    struct subscriptions subscriptions;
    struct lanes lanes;
    struct list commits;
    struct delayed delayed;
    uint64_t last_serial;
    bool stopping;

    struct list waiters;
    struct task resume_task;
    bool resume_posted;
    struct task wake_task;
    atomic_bool wake_posted;
};

void worker_init(struct worker *worker, struct broker *broker, struct event_loop *loop);
void worker_free(struct worker *worker); /* after its loop has ended */

/* Harmless for a waiter that is waiting already. */
void worker_wait(struct worker *worker, struct waiter *waiter);

/* Resumes all waiters at the end of this turn. */
void worker_resume_waiters(struct worker *worker);

/* Any thread. The same, in the loop's next turn. */
void worker_wake(struct worker *worker);

/* Whether the session or group with this key is written to the store. */
static inline bool worker_stores(const struct worker *worker, uint64_t key)
{
    return key != 0 && worker->store != NULL;
}

static inline bool worker_is_durable(const struct worker *worker, uint64_t position)
{
    return position == 0 || (worker->store != NULL && position <= store_durable(worker->store));
}

static inline bool receipt_is_in(const struct worker *worker, struct receipt receipt)
{
    return receipt.pending == NULL && worker_is_durable(worker, receipt.position);
}

static inline void worker_count(struct worker *worker, enum counter counter, int64_t amount)
{
    counters_add(&worker->counters, counter, amount);
}

bool worker_is_out_of_memory(const struct worker *worker);

#endif

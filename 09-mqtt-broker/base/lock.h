/* A mutex that knows its place in the broker's lock order. Any thread.
 *
 * Two threads deadlock when each holds a lock that the other wants. That cannot happen if every
 * thread takes its locks in the same order, so each lock has a rank, and a thread may only take a
 * lock whose rank is higher than that of every lock it holds. Debug builds assert this. */
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

#include <pthread.h>
#include <stdbool.h>

/* The lock order: an earlier one may be held while a later one is taken. */
enum lock_rank {
    LOCK_FULL_GROUPS,
    LOCK_RETAINED,  /* held while a retained message is appended to the store's log */
    LOCK_STORE_LOG, /* only the store's own threads take it, and they hold it during a sync */
    LOCK_STORE,
    LOCK_FAIR_POOL,
    LOCK_CALLS, /* last, since a hook may call the broker from wherever it runs */
};

struct lock {
    pthread_mutex_t mutex; /* use it directly only to wait on a condition variable */
    enum lock_rank rank;
};

void lock_init(struct lock *lock, enum lock_rank rank);
void lock_acquire(struct lock *lock);
void lock_release(struct lock *lock);

/* Whether the calling thread holds a lock of this one's rank. It is for assertions only. */
bool lock_is_held(const struct lock *lock);

#endif

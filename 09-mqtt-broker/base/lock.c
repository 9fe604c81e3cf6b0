#include "base/lock.h"

#include <assert.h>
#include <stdint.h>

/* Bit N is set while this thread holds a lock of rank N. */
static _Thread_local uint32_t held_ranks;

void lock_init(struct lock *lock, enum lock_rank rank)
{
    *lock = (struct lock){.mutex = PTHREAD_MUTEX_INITIALIZER, .rank = rank};
}

void lock_acquire(struct lock *lock)
{
    assert(held_ranks >> lock->rank == 0 && "locks must be taken in the order of their ranks");
    pthread_mutex_lock(&lock->mutex);
    held_ranks |= 1U << lock->rank;
}

void lock_release(struct lock *lock)
{
    assert(lock_is_held(lock));
    held_ranks &= ~(1U << lock->rank);
    pthread_mutex_unlock(&lock->mutex);
}

bool lock_is_held(const struct lock *lock)
{
    return (held_ranks >> lock->rank & 1) != 0;
}

/* How the store's threads start, wait and give up. */
#include "store/internal.h"

#include "reactor/clock.h"
#include "reactor/log.h"
#include "reactor/thread.h"

_Thread_local enum store_role store_role = ROLE_CALLER;

/* The new thread has SIGXFSZ blocked, so a limit on file size is an error like a full disk. */
int store_start_thread(struct store *store, pthread_t *thread, void *(*run)(void *store))
{
    const int result = reactor_thread_start(thread, run, store);
    if (result < 0)
        reactor_log("store: cannot start a thread: %s", strerror(-result));
    return result;
}

/* By default a deadline is a wall-clock time, and setting the date back would put off a sync. */
void store_init_condition(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    reactor_require(pthread_condattr_init(&attributes), "pthread_condattr_init");
    reactor_require(pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC),
                    "pthread_condattr_setclock");
    reactor_require(pthread_cond_init(condition, &attributes), "pthread_cond_init");
    pthread_condattr_destroy(&attributes);
}

bool store_wait(struct store *store, pthread_cond_t *condition, uint64_t deadline_ns)
{
    assert(lock_is_held(&store->lock));
    if (deadline_ns == 0)
        return pthread_cond_wait(condition, &store->lock.mutex) == 0;
    const struct timespec deadline = {.tv_sec = (time_t)(deadline_ns / REACTOR_NS_PER_SECOND),
                                      .tv_nsec = (long)(deadline_ns % REACTOR_NS_PER_SECOND)};
    return pthread_cond_timedwait(condition, &store->lock.mutex, &deadline) == 0;
}

void store_fail(struct store *store, int error)
{
    lock_acquire(&store->lock);
    const bool first = store->error == 0;
    if (first)
        store->error = error;
    pthread_cond_signal(&store->writer_wakes);
    lock_release(&store->lock);
    if (first && store->options.failed != NULL)
        store->options.failed(store->options.context);
}

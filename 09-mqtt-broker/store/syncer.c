/* The syncer's thread, which exists only in the interval mode. It syncs the log at most once in an
 * interval. The writer goes on writing during a sync, and so the acknowledgements go on too. */
#include "store/internal.h"

#include "reactor/clock.h"
#include "reactor/log.h"

/* Waits until something has been written and `earliest_ns` has come. False when the store stops. */
static bool await_turn(struct store *store, uint64_t earliest_ns)
{
    lock_acquire(&store->lock);
    while (!store->syncer_has_work && !store->stopping)
        store_wait(store, &store->syncer_wakes, 0);
    while (!store->stopping && store_wait(store, &store->syncer_wakes, earliest_ns))
        continue;
    store->syncer_has_work = false;
    const bool goes_on = !store->stopping && store->error == 0;
    lock_release(&store->lock);
    return goes_on;
}

void *store_run_syncer(void *context)
{
    struct store *store = context;
    store_role = ROLE_SYNCER;
    reactor_name_thread("syncer");

    const uint64_t interval_ns = (uint64_t)store->options.interval_ms * REACTOR_NS_PER_MS;
    for (uint64_t earliest_ns = reactor_now_ns() + interval_ns; await_turn(store, earliest_ns);) {
        earliest_ns = reactor_now_ns() + interval_ns;
        lock_acquire(&store->log_lock);
        const int result = store_sync_log(store);
        lock_release(&store->log_lock);
        if (result < 0)
            store_fail(store, result);
    }
    return NULL;
}

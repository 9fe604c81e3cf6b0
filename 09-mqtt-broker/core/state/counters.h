/* What each worker counts. Only the owner writes, so an update is a plain load and store; they are
 * atomic just so that any thread may read. */
#ifndef CORE_STATE_COUNTERS_H
#define CORE_STATE_COUNTERS_H

#include <stdatomic.h>
#include <stdint.h>

enum counter {
    /* Since the start. */
    COUNT_CONNECTS,
    COUNT_PACKETS_RECEIVED,
    COUNT_REPLIES_SENT, /* every packet but PUBLISH */
    COUNT_PUBLISHES_RECEIVED,
    COUNT_PUBLISHES_SENT,
    COUNT_PAYLOAD_BYTES_RECEIVED,
    COUNT_PAYLOAD_BYTES_SENT,
    COUNT_DROPPED,
    COUNT_REFUSED,
    COUNT_MESSAGES_EXPIRED,
    COUNT_SESSIONS_EXPIRED,
    /* At present. */
    COUNT_CONNECTED,
    COUNT_SESSIONS,
    COUNT_SUBSCRIPTIONS,
    COUNT_SHARED_SUBSCRIPTIONS, /* among the above */
    COUNT_QUEUED,               /* in sessions and groups, those in flight included */
    COUNTER_KINDS,
};

struct counters {
    _Atomic uint64_t values[COUNTER_KINDS];
};

static inline uint64_t counters_get(const struct counters *counters, enum counter counter)
{
    return atomic_load_explicit(&counters->values[counter], memory_order_relaxed);
}

static inline void counters_add(struct counters *counters, enum counter counter, int64_t amount)
{
    atomic_store_explicit(&counters->values[counter],
                          counters_get(counters, counter) + (uint64_t)amount, memory_order_relaxed);
}

#endif

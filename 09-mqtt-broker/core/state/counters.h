/* What one loop has counted. Only that loop writes, so an update is a plain load and a plain store.
 * The values are atomic so that other threads may read them. */
#ifndef CORE_STATE_COUNTERS_H
#define CORE_STATE_COUNTERS_H

#include "include/broker_stats.h"

#include <stdatomic.h>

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

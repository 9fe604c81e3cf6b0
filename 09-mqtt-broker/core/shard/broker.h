/* What all loops share. It is little, because nearly everything belongs to one loop (worker.h).
 * Any thread may call these functions unless their comments say otherwise. */
#ifndef CORE_SHARD_BROKER_H
#define CORE_SHARD_BROKER_H

#include "core/shard/worker.h"
#include "core/state/full_groups.h"
#include "core/state/retained.h"
#include "include/broker.h"

struct broker {
    /* Written by broker.c. These do not change after the start. */
    const struct settings *settings;
    struct ninemq *handle;
    struct ninemq_hooks hooks; /* the program's */
    void (*store_failed)(struct ninemq *handle);
    struct span internal_prefix;
    struct worker *workers; /* one for each loop */
    size_t worker_count;

    /* Written by persist.c. */
    struct store *store; /* NULL without --data-dir */
    atomic_bool store_has_failed;

    /* Written by lifecycle.c. */
    uint64_t started_at;  /* on the broker's clock */
    atomic_bool stopping; /* each worker has its own flag too, which is set later */

    /* Written by hook_jobs.c. */
    struct fair_pool *login_pool;
    struct fair_pool *message_pool;

    /* Written by access_reload.c. */
    struct access_rules rules; /* the main thread's reference, which the workers borrow */

    /* Written by sys_counters.c. */
    struct sys_counters *sys_counters;

    /* Each of these two has a lock of its own. */
    struct retained retained;
    struct full_groups full_groups;

    /* Written by broker.c. */
    _Atomic uint64_t last_id;
    _Atomic uint64_t connection_count;

    /* Written by delayed.c. */
    _Atomic uint64_t delayed_count;
    _Atomic uint64_t delayed_bytes;

    /* Written by backpressure.c. */
    _Atomic uint64_t cycle_broken_at;
};

/* Main thread. They make and free only what this layer knows of; lifecycle.c does the rest. */
struct broker *broker_new(const struct broker_options *options);
void broker_delete(struct broker *broker);

/* Main thread. Calls `function` on each loop in turn, with that loop's worker, and waits for it. */
void broker_on_each_worker(struct broker *broker, void (*function)(struct worker *worker));
void broker_on_each_worker_with(struct broker *broker,
                                void (*function)(struct worker *worker, void *context),
                                void *context);

/* The worker that owns the session with this client id, or the shared group with this name. */
struct worker *broker_owner_of(const struct broker *broker, struct span name);

static inline struct worker *broker_worker_on(const struct broker *broker,
                                              const struct event_loop *loop)
{
    return &broker->workers[event_loop_index(loop)];
}

void broker_wake_workers(struct broker *broker);

/* A number that has never been used in this data folder: a store key, or a delayed message's id. */
uint64_t broker_new_id(struct broker *broker);

/* Main thread, at the start. New ids will be above the highest one in the data folder. */
void broker_skip_ids_through(struct broker *broker, uint64_t highest);

/* Takes one of the --max-connections slots. Returns false if none is free,
 * unless `must_succeed`. */
bool broker_take_connection_slot(struct broker *broker, bool must_succeed);
void broker_return_connection_slot(struct broker *broker);

#endif

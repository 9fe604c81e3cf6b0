#include "core/shard/broker.h"

#include "base/account.h"
#include "base/hash.h"
#include "core/shard/clock.h"
#include "reactor/memory.h"

#include <stdlib.h>

struct broker *broker_new(const struct broker_options *options)
{
    struct broker *broker = reactor_alloc(sizeof *broker);
    const size_t count = event_loop_group_size(options->loops);
    *broker = (struct broker){
        .settings = options->settings,
        .handle = options->handle,
        .hooks = options->hooks,
        .store_failed = options->store_failed,
        .internal_prefix = span_of(options->internal_prefix),
        .workers = aligned_alloc(CACHE_LINE_SIZE, count * sizeof(struct worker)),
        .worker_count = count,
    };
    if (broker->workers == NULL)
        abort(); /* as reactor_alloc does */
    retained_init(&broker->retained);
    full_groups_init(&broker->full_groups);
    for (size_t i = 0; i < count; i++)
        worker_init(&broker->workers[i], broker, options->settings,
                    event_loop_group_at(options->loops, i), count);
    return broker;
}

void broker_delete(struct broker *broker)
{
    for (size_t i = 0; i < broker->worker_count; i++)
        worker_free(&broker->workers[i]);
    free(broker->workers);
    retained_free(&broker->retained);
    free(broker);
}

/* One call of a function on one loop. Just one of the two functions is set. */
struct worker_call {
    struct worker *worker;
    void (*plain)(struct worker *worker);
    void (*with_context)(struct worker *worker, void *context);
    void *context;
};

static void make_call(void *context)
{
    const struct worker_call *call = context;
    if (call->plain != NULL)
        call->plain(call->worker);
    else
        call->with_context(call->worker, call->context);
}

static void call_on_each_worker(struct broker *broker, struct worker_call call)
{
    for (size_t i = 0; i < broker->worker_count; i++) {
        call.worker = &broker->workers[i];
        event_loop_call(call.worker->loop, make_call, &call);
    }
}

void broker_on_each_worker(struct broker *broker, void (*function)(struct worker *worker))
{
    call_on_each_worker(broker, (struct worker_call){.plain = function});
}

void broker_on_each_worker_with(struct broker *broker,
                                void (*function)(struct worker *worker, void *context),
                                void *context)
{
    call_on_each_worker(broker, (struct worker_call){.with_context = function, .context = context});
}

struct worker *broker_owner_of(const struct broker *broker, struct span name)
{
    /* The owner's hash table picks a bucket by the low half of this hash. If the low half picked
     * the owner too, each table would use only some of its buckets. */
    return &broker->workers[(hash_bytes(0, name) >> 32) % broker->worker_count];
}

void broker_wake_workers(struct broker *broker)
{
    for (size_t i = 0; i < broker->worker_count; i++)
        worker_wake(&broker->workers[i]);
}

uint64_t broker_new_id(struct broker *broker)
{
    return ++broker->last_id;
}

void broker_skip_ids_through(struct broker *broker, uint64_t highest)
{
    broker->last_id = highest;
}

bool broker_take_connection_slot(struct broker *broker, bool must_succeed)
{
    if (++broker->connection_count <= broker->settings->limits.connections || must_succeed)
        return true;
    broker_return_connection_slot(broker);
    return false;
}

void broker_return_connection_slot(struct broker *broker)
{
    broker->connection_count--;
}

/* ---- The public headers' views of this struct */

const struct settings *broker_settings(const struct broker *broker)
{
    return broker->settings;
}

size_t broker_loop_count(const struct broker *broker)
{
    return broker->worker_count;
}

struct event_loop *broker_loop(const struct broker *broker, size_t index)
{
    return broker->workers[index].loop;
}

struct event_loop *broker_owner_loop(const struct broker *broker, struct span client_id)
{
    return broker_owner_of(broker, client_id)->loop;
}

bool broker_is_stopping(const struct broker *broker)
{
    return broker->stopping;
}

uint64_t broker_total(const struct broker *broker, enum counter counter)
{
    uint64_t total = 0;
    for (size_t i = 0; i < broker->worker_count; i++)
        total += counters_get(&broker->workers[i].counters, counter);
    return total;
}

struct broker_stats broker_stats(const struct broker *broker)
{
    const uint64_t now = clock_now_ms();
    return (struct broker_stats){
        .uptime_ms = now > broker->started_at ? now - broker->started_at : 0,
        .retained_count = broker->retained.count,
        .retained_bytes = broker->retained.bytes,
        .delayed_count = broker->delayed_count,
        .memory_bytes = account_used(),
    };
}

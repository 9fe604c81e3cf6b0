#include "core/shard/call_throttle.h"

#include "reactor/memory.h"

/* No loop has this many channels. */
static const uint32_t slot_of_calls = UINT32_MAX;

struct channel_handle call_throttle_source(const struct worker *worker)
{
    return (struct channel_handle){.loop = worker->loop, .slot = slot_of_calls};
}

bool call_throttle_is_source(struct channel_handle source)
{
    return source.slot == slot_of_calls;
}

void call_throttle_add(struct worker *worker)
{
    worker_assert_owner(worker);
    worker->call_throttles++;
}

void call_throttle_remove(struct worker *worker)
{
    worker_assert_owner(worker);
    if (--worker->call_throttles > 0)
        return;
    while (!list_is_empty(&worker->throttled_calls))
        worker_wait(worker, CONTAINER_OF(list_pop(&worker->throttled_calls), struct waiter, link));
    worker_resume_waiters(worker);
}

bool call_throttle_holds(struct worker *worker, struct waiter *waiter)
{
    worker_assert_owner(worker);
    if (worker->call_throttles > 0)
        list_append(&worker->throttled_calls, &waiter->link);
    return worker->call_throttles > 0;
}

#include "core/shard/worker.h"

#include "base/account.h"
#include "core/shard/clock.h"
#include "reactor/memory.h"

static void resume_all(struct task *task)
{
    struct worker *worker = CONTAINER_OF(task, struct worker, resume_task);
    struct list waiters;
    worker->resume_posted = false;
    list_move(&worker->waiters, &waiters);
    while (!list_is_empty(&waiters)) {
        struct waiter *waiter = CONTAINER_OF(list_pop(&waiters), struct waiter, link);
        waiter->resume(waiter);
    }
}

static void woken(struct task *task)
{
    struct worker *worker = CONTAINER_OF(task, struct worker, wake_task);
    /* A thread that found the flag set has posted nothing, and counts on this run to see its work.
     * An exchange reads the flag as well as writing it, and that read makes such work visible here.
     * A plain store would not. */
    atomic_exchange(&worker->wake_posted, false);
    worker_resume_waiters(worker);
}

void worker_init(struct worker *worker, struct broker *broker, const struct settings *settings,
                 struct event_loop *loop, size_t worker_count)
{
    const size_t index = event_loop_index(loop);
    *worker = (struct worker){
        .broker = broker,
        .limits = &settings->limits,
        .loop = loop,
        .index = index,
        .last_serial = (uint64_t)index << MESSAGE_ORIGIN_SHIFT,
        .resume_task = {.run = resume_all},
        .wake_task = {.run = woken},
    };
    subscriptions_init(&worker->subscriptions, worker_count > 1);
    worker->filter_summary = worker->subscriptions.summary;
    tombstones_init(&worker->tombstones);
    list_init(&worker->commits);
    list_init(&worker->throttled_calls);
    list_init(&worker->waiters);
}

void worker_free(struct worker *worker)
{
    table_free(&worker->sessions);
    table_free(&worker->groups);
    tombstones_free(&worker->tombstones);
    subscriptions_free(&worker->subscriptions);
}

void worker_limit_buffers(struct worker *worker, size_t worker_count)
{
    const uint64_t share = worker->limits->memory_bytes / 8 / worker_count;
    const size_t bytes = share < SIZE_MAX ? (size_t)share : SIZE_MAX;
    event_loop_limit_output(worker->loop, bytes);
    byte_buf_limit_cache(bytes / 2);
}

void worker_count_drop(struct worker *worker, struct drop drop)
{
    worker_count(worker, COUNT_DROPPED, (int64_t)drop.count);
    drop_history_add(&worker->drop_history, drop, clock_now_ms());
}

void worker_wait(struct worker *worker, struct waiter *waiter)
{
    worker_assert_owner(worker);
    if (list_is_empty(&waiter->link))
        list_append(&worker->waiters, &waiter->link);
}

void worker_resume_waiters(struct worker *worker)
{
    worker_assert_owner(worker);
    if (worker->resume_posted || list_is_empty(&worker->waiters))
        return;
    worker->resume_posted = true;
    event_loop_post_tail(worker->loop, &worker->resume_task);
}

void worker_wake(struct worker *worker)
{
    if (!atomic_exchange(&worker->wake_posted, true))
        event_loop_post(worker->loop, &worker->wake_task);
}

void worker_stop(struct worker *worker)
{
    worker_assert_owner(worker);
    worker->stopping = true;
}

bool worker_awaits_message(const struct worker *worker, const struct message *message)
{
    const size_t origin = message_origin(message);
    return origin != MESSAGE_ORIGIN_DISK && origin != worker->index &&
           message->serial > worker->last_arrived[origin];
}

int64_t worker_free_memory(const struct worker *worker)
{
    return (int64_t)(worker->limits->memory_bytes + account_input()) - (int64_t)account_used();
}

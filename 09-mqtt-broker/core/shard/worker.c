#include "core/shard/worker.h"

#include "base/account.h"
#include "core/shard/broker.h"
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
    /* An exchange, not a store: it also acquires what every waker that found it set had done. */
    atomic_exchange(&worker->wake_posted, false);
    worker_resume_waiters(worker);
}

void worker_init(struct worker *worker, struct broker *broker, struct event_loop *loop)
{
    const size_t index = event_loop_index(loop);
    *worker = (struct worker){
        .broker = broker,
        .limits = &broker->settings->limits,
        .loop = loop,
        .index = index,
        .checks_topics = broker->settings->acl_file != NULL,
        .last_serial = (uint64_t)index << MESSAGE_ORIGIN_SHIFT,
        .resume_task = {.run = resume_all},
        .wake_task = {.run = woken},
    };
    subscriptions_init(&worker->subscriptions, broker->worker_count > 1);
    lanes_init(&worker->lanes, broker->worker_count);
    list_init(&worker->endings.by_position);
    list_init(&worker->commits);
    list_init(&worker->waiters);
}

void worker_free(struct worker *worker)
{
    table_free(&worker->sessions);
    endings_free(&worker->endings);
    table_free(&worker->groups);
    subscriptions_free(&worker->subscriptions);
    lanes_free(&worker->lanes);
}

void worker_wait(struct worker *worker, struct waiter *waiter)
{
    if (list_is_empty(&waiter->link))
        list_append(&worker->waiters, &waiter->link);
}

void worker_resume_waiters(struct worker *worker)
{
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

bool worker_is_out_of_memory(const struct worker *worker)
{
    return account_used() >= worker->limits->memory_bytes;
}

#include "core/routing/delayed.h"

#include "core/routing/mailbox.h"
#include "core/routing/match.h"
#include "core/routing/route.h"
#include "core/shard/broker.h"
#include "core/shard/clock.h"
#include "core/shard/hook_jobs.h"
#include "core/shard/hooks.h"
#include "core/shard/upcalls.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#include <stdlib.h>

enum {
    RELEASES_PER_TURN = 512,
    WAIT_FOR_ROOM_MS = 50,
};

static void set_timer(struct delayed *delayed)
{
    if (delayed->heap.count == 0)
        return;
    const uint64_t sleep_ms = clock_ms_until(delayed->heap.items[0].due_at);
    event_loop_schedule(delayed->worker->loop, &delayed->timer, sleep_ms > 0 ? sleep_ms : 1);
}

/* There must be room on the message hook's pool, and in memory. Delayed messages may themselves be
 * what fills the memory, and then only their going out can make room. So a quarter of the limit is
 * always there for everything else. */
static bool has_room_for(struct worker *worker, const struct message *message)
{
    if (hooks_want_message(worker, message->topic) && hook_jobs_are_backed_up(worker->broker))
        return false;
    const int64_t limit = (int64_t)worker->limits->memory_bytes;
    const int64_t others =
        limit - worker_free_memory(worker) - (int64_t)worker->broker->delayed_bytes;
    const int64_t reserve = worker_reserve_memory(worker);
    const int64_t room = reserve > limit / 4 - others ? reserve : limit / 4 - others;
    return route_fan_out_fits(worker, message->topic, room);
}

/* Its place in the heap is part of its size. */
static uint64_t size_of(const struct message *message)
{
    return message_size(message) + 2 * sizeof(struct delayed_message);
}

static void release_due(struct timer *timer)
{
    struct delayed *delayed = CONTAINER_OF(timer, struct delayed, timer);
    struct worker *worker = delayed->worker;
    if (worker->stopping)
        return;
    const uint64_t now = clock_now_ms();
    const uint64_t end_of_slice = worker->routing_work + WORK_PER_SLICE;
    for (size_t i = 0; i < RELEASES_PER_TURN && delayed->heap.count > 0; i++) {
        if (delayed->heap.items[0].due_at > now || mailboxes_are_full(worker) ||
            worker->routing_work >= end_of_slice)
            break;
        if (!has_room_for(worker, delayed->heap.items[0].message)) { /* it will be late, not lost */
            event_loop_schedule(worker->loop, timer, WAIT_FOR_ROOM_MS);
            return;
        }
        const struct delayed_message due = delay_heap_pop(&delayed->heap);
        worker->broker->delayed_count--;
        worker->broker->delayed_bytes -= size_of(due.message);
        const struct message_content content = message_content_of(due.message);
        REACTOR_TRACE("delay", "\"%.*s\": due", SPAN_ARGUMENTS(content.topic));
        hooks_tell_message(worker, NINEMQ_FROM_DELAYED, (struct identity){0}, &content);
        route_internal_publish(worker, content, &(struct commit_extras){.ends_delay_id = due.id});
        message_release(due.message);
    }
    set_timer(delayed);
}

void delayed_init(struct worker *worker)
{
    worker->delayed = reactor_alloc(sizeof *worker->delayed);
    *worker->delayed = (struct delayed){.worker = worker, .timer.run = release_due};
}

void delayed_free(struct worker *worker)
{
    free(worker->delayed);
}

static void keep(struct delayed *delayed, struct delayed_message message)
{
    delayed->worker->broker->delayed_bytes += size_of(message.message);
    delay_heap_push(&delayed->heap, message);
    if (delayed->heap.items[0].id == message.id) /* it is the earliest now */
        set_timer(delayed);
}

void delayed_restore(struct worker *worker, struct delayed_message delayed)
{
    worker->broker->delayed_count++;
    keep(worker->delayed, delayed);
}

bool delayed_publish(struct worker *worker, struct message *message, uint64_t delay_ms,
                     const struct commit_extras *extras, struct ack_condition *condition)
{
    struct broker *broker = worker->broker;
    if (++broker->delayed_count > worker->limits->delayed_messages) {
        broker->delayed_count--;
        return false;
    }
    struct commit_extras all = extras != NULL ? *extras : (struct commit_extras){0};
    REACTOR_TRACE("delay", "\"%.*s\": kept for %.3f s", SPAN_ARGUMENTS(message->topic),
                  (double)delay_ms / MS_PER_SECOND);
    all.delay_id = broker_new_id(broker);
    /* The clock rounds down, so one more millisecond keeps the message from being early. */
    all.due_at = clock_now_ms() + delay_ms + 1;
    keep(worker->delayed, (struct delayed_message){all.due_at, all.delay_id, message});
    *condition =
        commit_publish(worker, &(struct publish_commit){.message = message, .extras = &all});
    return true;
}

void delayed_clear(struct worker *worker)
{
    event_loop_cancel(worker->loop, &worker->delayed->timer);
    delay_heap_clear(&worker->delayed->heap);
}

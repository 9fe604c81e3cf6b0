#include "core/routing/delayed.h"

#include "base/wall_clock.h"
#include "core/shard/broker.h"
#include "reactor/memory.h"

#include <stdlib.h>

enum {
    RELEASES_PER_TURN = 512,
    /* Timers follow the monotonic clock; looking this often notices a wall clock that was set. */
    LONGEST_SLEEP_MS = 1000,
};

static bool is_earlier(struct delayed_message a, struct delayed_message b)
{
    return a.due_at != b.due_at ? a.due_at < b.due_at : a.id < b.id;
}

static void heap_push(struct delayed *delayed, struct delayed_message held)
{
    if (delayed->count == delayed->capacity) {
        delayed->capacity = 2 * delayed->capacity + 16;
        delayed->heap = reactor_realloc(delayed->heap, delayed->capacity * sizeof held);
    }
    size_t place = delayed->count++;
    for (; place > 0 && is_earlier(held, delayed->heap[(place - 1) / 2]); place = (place - 1) / 2)
        delayed->heap[place] = delayed->heap[(place - 1) / 2];
    delayed->heap[place] = held;
}

static struct delayed_message heap_pop(struct delayed *delayed)
{
    struct delayed_message *heap = delayed->heap;
    const struct delayed_message earliest = heap[0];
    const struct delayed_message last = heap[--delayed->count];
    size_t place = 0;
    for (size_t child = 1; child < delayed->count; place = child, child = 2 * child + 1) {
        if (child + 1 < delayed->count && is_earlier(heap[child + 1], heap[child]))
            child++;
        if (!is_earlier(heap[child], last))
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    return earliest;
}

static void release_due(struct timer *timer);

static void set_timer(struct worker *worker)
{
    struct delayed *delayed = &worker->delayed;
    if (delayed->count == 0)
        return;
    uint64_t sleep_ms = wall_clock_ms_until(delayed->heap[0].due_at);
    if (sleep_ms > LONGEST_SLEEP_MS)
        sleep_ms = LONGEST_SLEEP_MS;
    delayed->timer.run = release_due;
    event_loop_schedule(worker->loop, &delayed->timer, sleep_ms > 0 ? sleep_ms : 1);
}

static void release_due(struct timer *timer)
{
    struct worker *worker = CONTAINER_OF(timer, struct worker, delayed.timer);
    struct delayed *delayed = &worker->delayed;
    if (worker->stopping)
        return;
    const uint64_t now = wall_clock_ms();
    for (size_t i = 0; i < RELEASES_PER_TURN && delayed->count > 0; i++) {
        if (delayed->heap[0].due_at > now || lanes_are_full(&worker->lanes))
            break;
        const struct delayed_message due = heap_pop(delayed);
        worker->broker->delayed_count--;
        route_unanswered(worker, message_content_of(due.message),
                         &(struct effects){.ends_delay_id = due.id});
        message_release(due.message);
    }
    set_timer(worker);
}

static void hold(struct worker *worker, struct delayed_message held)
{
    held.message = message_keep(held.message);
    heap_push(&worker->delayed, held);
    if (worker->delayed.heap[0].id == held.id)
        set_timer(worker);
}

void delayed_restore(struct worker *worker, struct delayed_message held)
{
    worker->broker->delayed_count++;
    hold(worker, held);
}

bool delayed_publish(struct worker *worker, struct message *message, uint64_t delay_ms,
                     const struct effects *effects, struct receipt *receipt)
{
    struct broker *broker = worker->broker;
    if (++broker->delayed_count > worker->limits->delayed_messages) {
        broker->delayed_count--;
        return false;
    }
    if (message->expires_at != 0)
        message->expires_at += delay_ms; /* its lifetime starts when it is due */
    struct commit commit = {.message = message};
    if (effects != NULL)
        commit.effects = *effects;
    commit.effects.delay_id = broker_new_id(broker);
    /* The clock rounds down; one more millisecond keeps the message from being early. */
    commit.effects.due_at = wall_clock_ms() + delay_ms + 1;
    hold(worker, (struct delayed_message){commit.effects.due_at, commit.effects.delay_id, message});
    *receipt = commit_submit(worker, &commit);
    return true;
}

void delayed_clear(struct worker *worker)
{
    struct delayed *delayed = &worker->delayed;
    event_loop_cancel(worker->loop, &delayed->timer);
    for (size_t i = 0; i < delayed->count; i++)
        message_release(delayed->heap[i].message);
    free(delayed->heap);
    *delayed = (struct delayed){0};
}

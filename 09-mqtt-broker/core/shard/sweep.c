#include "core/shard/sweep.h"

#include "core/shard/clock.h"
#include "reactor/memory.h"

enum {
    DELIVERIES_PER_STEP = 256,
    STEPS_PER_TURN = 64, /* of all the loop's sweeps together */

    /* A sweep rests between two passes, and for longer after a long one. Otherwise a large queue in
     * which something expires every millisecond would keep its loop busy. */
    SHORTEST_REST_MS = 1000,
    REST_MS_PER_STEP = 2,
};

static void set_timer(struct sweep *sweep)
{
    if (sweep->due_at == 0 || !list_is_empty(&sweep->link))
        return;
    /* A message has expired once the clock is past its time. */
    const uint64_t start =
        sweep->due_at < sweep->rests_until ? sweep->rests_until : sweep->due_at + 1;
    event_loop_schedule(sweep->worker->loop, &sweep->timer, clock_ms_until(start));
}

static void continue_next_turn(struct worker *worker)
{
    worker_wait(worker, &worker->sweeper);
    worker_wake(worker);
}

/* Thousands of queues may hold the same message, and fall due together. So they take turns. */
static void take_steps(struct waiter *waiter)
{
    struct worker *worker = CONTAINER_OF(waiter, struct worker, sweeper);
    if (worker->stopping)
        return;
    const uint64_t now = clock_now_ms();
    for (size_t i = 0; i < STEPS_PER_TURN && !list_is_empty(&worker->sweeps); i++) {
        struct sweep *sweep = CONTAINER_OF(worker->sweeps.next, struct sweep, link);
        sweep->steps++;
        if (sweep->step(sweep, now)) {
            list_remove(&sweep->link);
            sweep->rests_until = now + SHORTEST_REST_MS + (uint64_t)sweep->steps * REST_MS_PER_STEP;
            set_timer(sweep);
        }
    }
    if (!list_is_empty(&worker->sweeps))
        continue_next_turn(worker);
}

static void begin_pass(struct timer *timer)
{
    struct sweep *sweep = CONTAINER_OF(timer, struct sweep, timer);
    sweep->due_at = 0;
    sweep->cursor = 0;
    sweep->steps = 0;
    list_append(&sweep->worker->sweeps, &sweep->link);
    continue_next_turn(sweep->worker);
}

void sweeps_init(struct worker *worker)
{
    list_init(&worker->sweeps);
    list_init(&worker->sweeper.link);
    worker->sweeper.resume = take_steps;
}

void sweep_init(struct sweep *sweep, struct worker *worker,
                bool (*step)(struct sweep *sweep, uint64_t now))
{
    *sweep = (struct sweep){.worker = worker, .step = step, .timer.run = begin_pass};
    list_init(&sweep->link);
}

void sweep_cancel(struct sweep *sweep)
{
    event_loop_cancel(sweep->worker->loop, &sweep->timer);
    list_remove(&sweep->link);
}

void sweep_expect(struct sweep *sweep, uint64_t expires_at)
{
    if (expires_at == 0 || (sweep->due_at != 0 && sweep->due_at <= expires_at) ||
        sweep->worker->stopping)
        return;
    sweep->due_at = expires_at;
    set_timer(sweep);
}

/* A delivery that has been sent must be carried through [MQTT-4.3.3-7]. One that is on loan to a
 * member, or whose record is not in the log yet, is left for a later pass. */
bool sweep_queue(struct sweep *sweep, const struct queue *queue, uint64_t now,
                 void (*remove)(struct sweep *sweep, uint64_t number))
{
    for (size_t i = 0; i < DELIVERIES_PER_STEP; i++) {
        if (sweep->cursor < queue->first)
            sweep->cursor = queue->first;
        if (sweep->cursor >= queue->end)
            return true;
        const uint64_t number = sweep->cursor++;
        const struct delivery *delivery = queue_at(queue, number);
        if (delivery->message == NULL || delivery->sent || delivery->message->expires_at == 0)
            continue;
        if (now <= delivery->message->expires_at || delivery->is_leased ||
            !delivery_is_committed(delivery)) {
            sweep_expect(sweep, delivery->message->expires_at);
        } else {
            worker_count(sweep->worker, COUNT_MESSAGES_EXPIRED, 1);
            remove(sweep, number);
        }
    }
    return false;
}

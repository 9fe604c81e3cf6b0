/* Frees expired messages in the background. Without this, a message would stay in memory until
 * somebody tried to deliver it, and an offline client might never ask.
 *
 * A sweep belongs to one collection of messages, such as a queue. It is told when each message
 * expires, and remembers only the earliest of those times. Then it makes a pass over the whole
 * collection, in small steps, which also finds the next earliest time. So a collection in which
 * nothing expires costs nothing. Owner loop only. */
#ifndef CORE_SHARD_SWEEP_H
#define CORE_SHARD_SWEEP_H

#include "core/shard/worker.h"
#include "core/state/queue.h"

struct sweep {
    struct worker *worker;

    /* Looks at the next few messages. It removes those that have expired, and calls sweep_expect
     * for those that will. Returns true when the pass has reached the end. */
    bool (*step)(struct sweep *sweep, uint64_t now);

    struct timer timer;
    struct list link; /* in worker->sweeps, during a pass */
    uint64_t due_at;  /* 0 if no message is known to expire */
    uint64_t rests_until;
    uint64_t cursor; /* of a pass over a queue */
    uint32_t steps;  /* in this pass */
};

/* Main thread, before the worker is used. */
void sweeps_init(struct worker *worker);

void sweep_init(struct sweep *sweep, struct worker *worker,
                bool (*step)(struct sweep *sweep, uint64_t now));
void sweep_cancel(struct sweep *sweep);

/* Says that a message in the collection expires at this time. 0 means never. */
void sweep_expect(struct sweep *sweep, uint64_t expires_at);

/* A step over a queue. `remove` takes the delivery with that number out of it. */
bool sweep_queue(struct sweep *sweep, const struct queue *queue, uint64_t now,
                 void (*remove)(struct sweep *sweep, uint64_t number));

#endif

/* Messages published to $delayed/SECONDS/TOPIC. The loop that received one keeps it until it is
 * due, and then publishes it to TOPIC. Due times are stored (shard/clock.h), so a restart does not
 * reset them. Functions are for the worker's own loop unless their comments say otherwise. */
#ifndef CORE_ROUTING_DELAYED_H
#define CORE_ROUTING_DELAYED_H

#include "core/shard/commit.h"
#include "core/state/delay_heap.h"

struct delayed {
    struct worker *worker;
    struct delay_heap heap;
    struct timer timer;
};

/* Main thread, before the worker is used and after its loop has ended. */
void delayed_init(struct worker *worker);
void delayed_free(struct worker *worker);

/* Keeps a new message, and commits it together with `extras`, which may be NULL. Returns false, and
 * has done nothing, if --max-delayed is reached. */
bool delayed_publish(struct worker *worker, struct message *message, uint64_t delay_ms,
                     const struct commit_extras *extras, struct ack_condition *condition);

/* Keeps a message from the data folder. */
void delayed_restore(struct worker *worker, struct delayed_message delayed);

/* Forgets them all, at a shutdown. The store keeps its copies. */
void delayed_clear(struct worker *worker);

#endif

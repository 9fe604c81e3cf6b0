/* Messages published to $delayed/SECONDS/TOPIC, held by the loop that received them until they are
 * due. Due times are on the wall clock, so that a restart does not reset them. */
#ifndef CORE_ROUTING_DELAYED_H
#define CORE_ROUTING_DELAYED_H

#include "core/shard/commit.h"
#include "reactor/event_loop.h"

struct delayed_message {
    uint64_t due_at;
    uint64_t id; /* rises, and so keeps the order of those due at the same time */
    struct message *message;
};

/* A binary heap, the earliest first. Starts from zeroed memory. */
struct delayed {
    struct delayed_message *heap;
    size_t count;
    size_t capacity;
    struct timer timer;
};

/* Holds a new message, and commits it with `effects`, which may be NULL. Returns false, having done
 * nothing, at --max-delayed. */
bool delayed_publish(struct worker *worker, struct message *message, uint64_t delay_ms,
                     const struct effects *effects, struct receipt *receipt);

/* Holds one that the store has already. */
void delayed_restore(struct worker *worker, struct delayed_message held);

void delayed_clear(struct worker *worker);

#endif

/* Messages between loops. All that one loop has for another in one turn travels as one batch, in
 * one task, so batches arrive in order and cost one wake-up. A batch comes back only if a publisher
 * awaits its answers. */
#ifndef CORE_ROUTING_MAILBOX_H
#define CORE_ROUTING_MAILBOX_H

#include "core/routing/route.h"

/* One worker's ends of the lanes; the arrays have a place for each worker. */
struct lanes {
    struct batch **open;    /* being filled in this turn */
    uint64_t *last_arrived; /* the serial of the latest message from there */
    struct worker **chosen; /* scratch space for routing */
    struct task flush_task;
    bool flush_posted;
    _Atomic uint64_t bytes_under_way;
};

void lanes_init(struct lanes *lanes, size_t worker_count);
void lanes_free(struct lanes *lanes);

/* `commit`, if not NULL, gets the other loop's answer. */
void lanes_send(struct worker *from, struct worker *to, const struct publication *publication,
                struct commit *commit);

/* While this is true, publishers must wait. The worker's waiters are resumed when it may change. */
bool lanes_are_full(const struct lanes *lanes);

/* Whether a message that goes to every loop has yet to reach this one. */
bool lanes_still_carry(const struct worker *worker, const struct message *message);

#endif

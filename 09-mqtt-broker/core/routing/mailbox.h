/* Carries messages from one loop to another, as stage 08's mailbox does.
 *
 * Each message goes in an envelope. All the envelopes that one loop has for another in one turn
 * travel together, as a batch. A batch is one task, so it costs one wake-up, and batches arrive in
 * the order in which they were sent. If a publisher waits for the other loop's answer, the batch
 * comes back with the answers in its envelopes.
 *
 * An envelope usually holds a reference to the message's heap copy. But a small QoS 0 message is
 * packed into the batch itself, so that it crosses without an allocation of its own.
 *
 * Functions are for the sending worker's loop unless their comments say otherwise. */
#ifndef CORE_ROUTING_MAILBOX_H
#define CORE_ROUTING_MAILBOX_H

#include "core/shard/commit.h"
#include "core/shard/publication.h"

/* Main thread, before the worker is used and after its loop has ended. */
void mailboxes_init(struct worker *worker);
void mailboxes_free(struct worker *worker);

enum {
    /* About what one delivery takes until it is on the disk: its slot, its placement and its part
     * of the record. */
    MEMORY_PER_DELIVERY = 128,
};

struct recipient {
    struct worker *worker;
    size_t subscribers; /* at most */
};

/* The other loops that must see one message. The array is good until the next such question. */
struct recipients {
    const struct recipient *loops;
    uint32_t count;
};

struct recipients mailbox_recipients(const struct worker *from, struct span topic,
                                     bool is_retained);

/* If `commit` is not NULL, it gets the other loop's answer.
 *
 * The deliveries will take memory only when the other loop gets to them. Meanwhile this loop could
 * accept thousands more. So their memory is counted from now on, by an estimate. */
void mailbox_send(struct worker *from, struct recipient to, const struct publication *publication,
                  struct commit *commit);

/* Whether so much is on its way to other loops that this loop's publishers must wait. The worker's
 * waiters are resumed when that may have changed. */
bool mailboxes_are_full(const struct worker *worker);

#endif

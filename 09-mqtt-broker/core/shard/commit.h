/* When a publish may be acknowledged. Two things must happen first, in this order:
 *
 *  1. Every loop that may have a subscriber admits the message, and reports the stored queues that
 *     it went into.
 *  2. The publisher's loop writes the message, all those places and the inbound packet id as one
 *     record, and that record reaches the disk. This is skipped if nothing stored has changed.
 *
 * A loop's commits finish in the order that they began, so the log has each publisher's order. */
#ifndef CORE_SHARD_COMMIT_H
#define CORE_SHARD_COMMIT_H

#include "core/state/queue.h"
#include "reactor/list.h"

struct worker;

/* The places that a message has taken in stored queues. Starts from zeroed memory. */
struct entries {
    struct store_entry *items;
    uint32_t count;
    uint32_t capacity;
};

/* What else changes in the store, in the same record: see struct store_publish. */
struct effects {
    uint64_t inbound_key;
    uint16_t inbound_id;
    uint64_t delay_id;
    uint64_t due_at;
    uint64_t ends_delay_id;
    uint64_t ends_will_key;
};

struct commit {
    struct list link;
    uint32_t awaited;        /* answers still due from other loops */
    struct message *message; /* NULL: a barrier, which only waits its turn */
    struct entries entries;
    struct effects effects;  /* in a barrier: an inbound id to release */
    bool covers_whole_log;   /* it is safe only when all that was logged before it is */
    uint64_t position;       /* of its last record so far, or 0 */
    struct receipt *receipt; /* where to report; may be NULL */
};

/* What an acknowledgement waits for: `pending` to become NULL, then `position` to be durable. */
struct receipt {
    struct commit *pending;
    uint64_t position;
};

/* Finishes the commit now if it can, and else queues a copy. Takes over its entries. */
struct receipt commit_submit(struct worker *worker, const struct commit *commit);

/* Comes after every commit so far and, if `covers_whole_log`, after every record. */
struct receipt commit_barrier(struct worker *worker, bool covers_whole_log);

/* Another loop's answer. Takes over `entries`, which may be NULL. */
void commit_answer(struct worker *worker, struct commit *commit, struct entries *entries);

/* Keeps *receipt up to date until it finishes, or until receipt_abandon. */
void receipt_follow(struct receipt *receipt);
void receipt_abandon(struct receipt *receipt);

/* Gives the queue's newest delivery a record of its own, at once. The same record takes it out of
 * the place that it has come from, unless `moved_key` is 0. */
void commit_newest_alone(struct store *store, uint64_t key, const struct queue *queue,
                         uint64_t moved_key, uint64_t moved_number);

/* Adds the queue's newest delivery, which then awaits the commit. */
void entries_add_newest(struct entries *entries, uint64_t key, struct queue *queue);

#endif

/* Decides when a publish may be acknowledged. Two things must happen first, in this order:
 *
 *  1. Every loop that may have a subscriber queues the message, and answers with the places that it
 *     took in stored queues.
 *  2. The publisher's loop writes the message and all those places as one record, and that record
 *     reaches the disk. This step is skipped if nothing stored has changed.
 *
 * A commit is the publisher's loop's note of one such publish while it waits for step 1. A loop's
 * commits finish in the order in which they began, so the log has each publisher's messages in
 * order. Other answers, such as a SUBACK, stand in the same line to keep their place in that order.
 *
 * Everything here runs on the worker's own loop. */
#ifndef CORE_SHARD_COMMIT_H
#define CORE_SHARD_COMMIT_H

#include "core/shard/persist.h"

struct commit;

/* What an acknowledgement waits for. First its commit must finish, which sets `pending` to NULL and
 * fills in `position`. Then that position must be durable. A zeroed one is met at once. */
struct ack_condition {
    struct commit *pending;
    uint64_t position;
};

static inline bool ack_condition_is_met(const struct worker *worker, struct ack_condition condition)
{
    return condition.pending == NULL &&
           (condition.position == 0 || persist_is_durable(worker, condition.position));
}

/* Has the commit update *condition when it finishes. Before the memory of a followed condition is
 * freed, it must be met or abandoned. */
void ack_condition_follow(struct ack_condition *condition);
void ack_condition_abandon(struct ack_condition *condition);

struct publish_commit {
    struct message *message;
    struct placements placements;       /* on this loop; the commit takes them over */
    const struct commit_extras *extras; /* may be NULL */
    uint32_t other_loops;               /* how many of them will call commit_answer */
    uint64_t retained_position;         /* of the record that retained the message, or 0 */
};

struct ack_condition commit_publish(struct worker *worker, const struct publish_commit *publish);

/* A barrier writes nothing. It is met after every earlier commit of this loop has finished. With
 * `waits_for_disk`, everything in the log by then must be durable too. */
struct ack_condition commit_barrier(struct worker *worker, bool waits_for_disk);

/* For a PUBREL. It is a barrier that also writes that the stored session with this key has released
 * the packet id. Standing in line keeps that record behind the one that took the id. */
struct ack_condition commit_release_id(struct worker *worker, uint64_t key, uint16_t packet_id);

/* Holds back every later commit and barrier of this loop until commit_answer is called once. */
struct commit *commit_await_other_loop(struct worker *worker);

/* Another loop has answered. The commit takes over `placements`, which may be NULL. */
void commit_answer(struct worker *worker, struct commit *commit, struct placements *placements);

bool commits_are_finished(const struct worker *worker);

/* A new will is about to be stored under this key, in place of the last one. If the commit that
 * published the last one has not finished, its record must not end the new one. */
void commits_spare_will(struct worker *worker, uint64_t key);

#endif

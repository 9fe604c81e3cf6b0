#include "core/shard/commit.h"

#include "base/account.h"
#include "core/shard/broker.h"
#include "reactor/log.h"
#include "reactor/memory.h"

enum commit_kind {
    COMMIT_PUBLISH,
    COMMIT_BARRIER,
    COMMIT_OTHER_LOOP,
};

struct commit {
    struct list link; /* in worker->commits */
    enum commit_kind kind;
    uint32_t awaited;                /* answers that other loops still owe */
    struct ack_condition *condition; /* to update when it finishes; may be NULL */
    union {
        struct {
            struct message *message;
            struct placements placements;
            struct commit_extras extras;
            uint64_t retained_position;
        } publish;
        struct {
            bool waits_for_disk;
            uint64_t released_key; /* 0 if no packet id is released */
            uint16_t released_id;
        } barrier;
    };
};

static bool has_placements(const struct commit *commit)
{
    return commit->kind == COMMIT_PUBLISH && commit->publish.placements.count > 0;
}

static uint64_t finish_publish(struct worker *worker, const struct commit *commit)
{
    struct message *message = commit->publish.message;
    const uint64_t position =
        persist_publish(worker, message, &commit->publish.placements, &commit->publish.extras);
    REACTOR_TRACE("commit", "\"%.*s\": in %u stored queues, %s", SPAN_ARGUMENTS(message->topic),
                  commit->publish.placements.count, position != 0 ? "one record" : "no record");
    if (has_placements(commit)) {
        /* The queues that hold the message have been waiting for this before they send it. If the
         * store has gone, as in the last step of a shutdown, the message will never be durable. */
        atomic_store_explicit(&message->kept->committed_at, position != 0 ? position : UINT64_MAX,
                              memory_order_release);
        /* The sync will resume them. Only one that still needs a sent mark has work before that. */
        if (!placements_all_mark_sent(&commit->publish.placements))
            worker_resume_waiters(worker);
        placements_free(&commit->publish.placements);
    }
    return position != 0 ? position : commit->publish.retained_position;
}

static uint64_t finish_barrier(struct worker *worker, const struct commit *commit)
{
    persist_release_id(worker, commit->barrier.released_key, commit->barrier.released_id);
    return commit->barrier.waits_for_disk ? persist_sync_now(worker) : 0;
}

/* Returns the position that must be durable before the acknowledgement goes out. */
static uint64_t finish(struct worker *worker, const struct commit *commit)
{
    if (commit->kind == COMMIT_PUBLISH)
        return finish_publish(worker, commit);
    return commit->kind == COMMIT_BARRIER ? finish_barrier(worker, commit) : 0;
}

/* Finishes the commit now if nothing is ahead of it. Otherwise a copy goes to the back of
 * the line. */
static struct ack_condition submit(struct worker *worker, const struct commit *commit)
{
    worker_assert_owner(worker);
    if (commit->awaited == 0 && commits_are_finished(worker))
        return (struct ack_condition){NULL, finish(worker, commit)};

    struct commit *queued = account_alloc(sizeof *queued);
    *queued = *commit;
    if (commit->kind == COMMIT_PUBLISH)
        queued->publish.message = message_keep(commit->publish.message);
    list_append(&worker->commits, &queued->link);
    return (struct ack_condition){queued, 0};
}

struct ack_condition commit_publish(struct worker *worker, const struct publish_commit *publish)
{
    const struct commit commit = {
        .kind = COMMIT_PUBLISH,
        .awaited = publish->other_loops,
        .publish.message = publish->message,
        .publish.placements = publish->placements,
        .publish.extras = publish->extras != NULL ? *publish->extras : (struct commit_extras){0},
        .publish.retained_position = publish->retained_position,
    };
    return submit(worker, &commit);
}

struct ack_condition commit_barrier(struct worker *worker, bool waits_for_disk)
{
    return submit(
        worker, &(struct commit){.kind = COMMIT_BARRIER, .barrier.waits_for_disk = waits_for_disk});
}

struct ack_condition commit_release_id(struct worker *worker, uint64_t key, uint16_t packet_id)
{
    return submit(worker,
                  &(struct commit){.kind = COMMIT_BARRIER, .barrier = {key != 0, key, packet_id}});
}

struct commit *commit_await_other_loop(struct worker *worker)
{
    return submit(worker, &(struct commit){.kind = COMMIT_OTHER_LOOP, .awaited = 1}).pending;
}

bool commits_are_finished(const struct worker *worker)
{
    return list_is_empty(&worker->commits);
}

void commits_spare_will(struct worker *worker, uint64_t key)
{
    for (struct list *link = worker->commits.next; link != &worker->commits; link = link->next) {
        struct commit *commit = CONTAINER_OF(link, struct commit, link);
        if (commit->kind == COMMIT_PUBLISH && commit->publish.extras.ends_will_key == key)
            commit->publish.extras.ends_will_key = 0;
    }
}

static void finish_in_order(struct worker *worker)
{
    bool other_loops_may_wait = false;
    while (!commits_are_finished(worker)) {
        struct commit *commit = CONTAINER_OF(worker->commits.next, struct commit, link);
        if (commit->awaited > 0)
            break;
        list_pop(&worker->commits);
        other_loops_may_wait |= has_placements(commit);
        const uint64_t position = finish(worker, commit);
        if (commit->condition != NULL)
            *commit->condition = (struct ack_condition){NULL, position};
        if (commit->kind == COMMIT_PUBLISH)
            message_release(commit->publish.message);
        account_free(commit);
    }
    worker_resume_waiters(worker);
    if (other_loops_may_wait)
        broker_wake_workers(worker->broker);
}

void commit_answer(struct worker *worker, struct commit *commit, struct placements *placements)
{
    worker_assert_owner(worker);
    if (placements != NULL)
        placements_move(placements, &commit->publish.placements);
    if (--commit->awaited == 0)
        finish_in_order(worker);
}

void ack_condition_follow(struct ack_condition *condition)
{
    if (condition->pending != NULL)
        condition->pending->condition = condition;
}

void ack_condition_abandon(struct ack_condition *condition)
{
    if (condition->pending != NULL)
        condition->pending->condition = NULL;
}

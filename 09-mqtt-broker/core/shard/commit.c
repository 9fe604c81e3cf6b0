#include "core/shard/commit.h"

#include "core/shard/broker.h"
#include "reactor/memory.h"

#include <stdlib.h>

/* The store's form of the delivery with this number. It borrows the identifiers. */
static struct store_entry entry_of(uint64_t key, const struct queue *queue, uint64_t number)
{
    const struct delivery *delivery = queue_at(queue, number);
    const struct identifiers *identifiers = delivery->identifiers;
    return (struct store_entry){
        .key = key,
        .number = number,
        .qos = delivery->qos,
        .retain = delivery->retain,
        .identifier_count = identifiers != NULL ? identifiers->count : 0,
        .identifiers = identifiers != NULL ? identifiers->values : NULL,
    };
}

void commit_newest_alone(struct store *store, uint64_t key, const struct queue *queue,
                         uint64_t moved_key, uint64_t moved_number)
{
    const struct store_entry entry = entry_of(key, queue, queue->end - 1);
    const struct store_publish record = {
        .message = message_content_of(queue_at(queue, entry.number)->message),
        .entries = &entry,
        .entry_count = 1,
        .moved_key = moved_key,
        .moved_number = moved_number,
    };
    store_publish(store, &record);
}

static void entries_append(struct entries *entries, struct store_entry entry)
{
    if (entries->count == entries->capacity) {
        entries->capacity = 2 * entries->capacity + 1;
        entries->items = reactor_realloc(entries->items, entries->capacity * sizeof entry);
    }
    entries->items[entries->count++] = entry;
}

void entries_add_newest(struct entries *entries, uint64_t key, struct queue *queue)
{
    struct delivery *delivery = queue_at(queue, queue->end - 1);
    delivery->logged = delivery->awaits_commit = true;
    struct store_entry entry = entry_of(key, queue, queue->end - 1);
    if (entry.identifier_count > 0) { /* copied, since the session may end before the commit does */
        const size_t size = entry.identifier_count * sizeof(uint32_t);
        entry.identifiers = memcpy(reactor_alloc(size), entry.identifiers, size);
    }
    entries_append(entries, entry);
}

static void entries_free(const struct entries *entries)
{
    for (uint32_t i = 0; i < entries->count; i++)
        free((uint32_t *)entries->items[i].identifiers);
    free(entries->items);
}

static uint64_t log_publish(struct store *store, const struct commit *commit)
{
    const struct effects *effects = &commit->effects;
    if (commit->entries.count == 0 && effects->inbound_key == 0 && effects->delay_id == 0 &&
        effects->ends_delay_id == 0 && effects->ends_will_key == 0)
        return commit->position;
    const struct store_publish record = {
        .message = message_content_of(commit->message),
        .entries = commit->entries.items,
        .entry_count = commit->entries.count,
        .inbound_key = effects->inbound_key,
        .inbound_id = effects->inbound_id,
        .delay_id = effects->delay_id,
        .due_at = effects->due_at,
        .ends_delay_id = effects->ends_delay_id,
        .ends_will_key = effects->ends_will_key,
    };
    return store_publish(store, &record);
}

static uint64_t log_barrier(struct store *store, const struct commit *commit)
{
    if (commit->effects.inbound_key != 0)
        store_release_inbound(store, commit->effects.inbound_key, commit->effects.inbound_id);
    return commit->covers_whole_log ? store_appended(store) : 0;
}

/* Returns the position to wait for. */
static uint64_t finish(struct worker *worker, const struct commit *commit)
{
    uint64_t position = 0;
    if (worker->store != NULL)
        position = commit->message != NULL ? log_publish(worker->store, commit)
                                           : log_barrier(worker->store, commit);
    if (commit->message != NULL && commit->entries.count > 0) {
        atomic_store_explicit(&commit->message->kept->committed, true, memory_order_release);
        entries_free(&commit->entries);
        worker_resume_waiters(worker);
    }
    return position;
}

struct receipt commit_submit(struct worker *worker, const struct commit *commit)
{
    if (commit->awaited == 0 && list_is_empty(&worker->commits))
        return (struct receipt){NULL, finish(worker, commit)};

    struct commit *queued = reactor_alloc(sizeof *queued);
    *queued = *commit;
    if (commit->message != NULL)
        queued->message = message_keep(commit->message);
    list_append(&worker->commits, &queued->link);
    return (struct receipt){queued, 0};
}

struct receipt commit_barrier(struct worker *worker, bool covers_whole_log)
{
    return commit_submit(worker, &(struct commit){.covers_whole_log = covers_whole_log});
}

static struct commit *oldest_commit(const struct worker *worker)
{
    if (list_is_empty(&worker->commits))
        return NULL;
    return CONTAINER_OF(worker->commits.next, struct commit, link);
}

static void finish_in_order(struct worker *worker)
{
    bool others_wait = false;
    for (struct commit *commit; (commit = oldest_commit(worker)) && commit->awaited == 0;) {
        list_pop(&worker->commits);
        others_wait |= commit->entries.count > 0;
        const uint64_t position = finish(worker, commit);
        if (commit->receipt != NULL)
            *commit->receipt = (struct receipt){NULL, position};
        if (commit->message != NULL)
            message_release(commit->message);
        free(commit);
    }
    worker_resume_waiters(worker);
    if (others_wait)
        broker_wake_workers(worker->broker);
}

void commit_answer(struct worker *worker, struct commit *commit, struct entries *entries)
{
    if (entries != NULL) {
        for (uint32_t i = 0; i < entries->count; i++)
            entries_append(&commit->entries, entries->items[i]);
        free(entries->items);
    }
    if (--commit->awaited == 0)
        finish_in_order(worker);
}

void receipt_follow(struct receipt *receipt)
{
    if (receipt->pending != NULL)
        receipt->pending->receipt = receipt;
}

void receipt_abandon(struct receipt *receipt)
{
    if (receipt->pending != NULL)
        receipt->pending->receipt = NULL;
}

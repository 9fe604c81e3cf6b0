#include "core/routing/mailbox.h"

#include "core/shard/broker.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#include <stdlib.h>

enum {
    FIRST_BATCH_CAPACITY = 8,
    MAX_BATCH_BYTES = 512 * 1024,
    MAX_BYTES_UNDER_WAY = 8 * 1024 * 1024,
};

struct parcel {
    struct publication publication;
    struct commit *commit; /* only the sender looks inside */
};

/* Belongs to whichever loop it was last posted to. */
struct batch {
    struct task task;
    struct worker *from;
    struct worker *to;
    uint64_t bytes;
    uint32_t count;
    uint32_t capacity;
    bool has_commits;
    struct parcel parcels[];
};

bool lanes_are_full(const struct lanes *lanes)
{
    return lanes->bytes_under_way > MAX_BYTES_UNDER_WAY;
}

bool lanes_still_carry(const struct worker *worker, const struct message *message)
{
    const size_t origin = message_origin(message);
    return origin != MESSAGE_ORIGIN_DISK && origin != worker->index &&
           message->serial > worker->lanes.last_arrived[origin];
}

/* Back on the sender's loop. */
static void batch_returned(struct task *task)
{
    struct batch *batch = CONTAINER_OF(task, struct batch, task);
    for (uint32_t i = 0; i < batch->count; i++) {
        struct parcel *parcel = &batch->parcels[i];
        if (parcel->commit != NULL)
            commit_answer(batch->from, parcel->commit, &parcel->publication.entries);
    }
    free(batch);
}

/* On the receiver's loop. */
static void batch_arrived(struct task *task)
{
    struct batch *batch = CONTAINER_OF(task, struct batch, task);
    struct worker *from = batch->from;
    for (uint32_t i = 0; i < batch->count; i++) {
        struct publication *publication = &batch->parcels[i].publication;
        batch->to->lanes.last_arrived[from->index] = publication->message->serial;
        route_locally(batch->to, publication);
        message_release(publication->message);
    }
    if (atomic_fetch_sub(&from->lanes.bytes_under_way, batch->bytes) > MAX_BYTES_UNDER_WAY)
        worker_wake(from);
    if (batch->has_commits) {
        task->run = batch_returned;
        event_loop_post(from->loop, task);
    } else {
        free(batch);
    }
}

static void post_batch(struct lanes *lanes, struct batch *batch)
{
    REACTOR_TRACE("handoff", "%u messages to worker-%zu", batch->count, batch->to->index + 1);
    lanes->open[batch->to->index] = NULL;
    lanes->bytes_under_way += batch->bytes;
    event_loop_post(batch->to->loop, &batch->task);
}

static void post_open_batches(struct task *task)
{
    struct worker *worker = CONTAINER_OF(task, struct worker, lanes.flush_task);
    worker->lanes.flush_posted = false;
    for (size_t i = 0; i < worker->broker->worker_count; i++) {
        if (worker->lanes.open[i] != NULL)
            post_batch(&worker->lanes, worker->lanes.open[i]);
    }
}

static struct batch *batch_with_room(struct worker *from, struct worker *to)
{
    struct batch *batch = from->lanes.open[to->index];
    if (batch == NULL) {
        batch = reactor_alloc(sizeof *batch + FIRST_BATCH_CAPACITY * sizeof(struct parcel));
        *batch = (struct batch){.task = {.run = batch_arrived},
                                .from = from,
                                .to = to,
                                .capacity = FIRST_BATCH_CAPACITY};
    } else if (batch->count == batch->capacity) {
        batch->capacity *= 2;
        batch = reactor_realloc(batch, sizeof *batch + batch->capacity * sizeof(struct parcel));
    }
    from->lanes.open[to->index] = batch;
    return batch;
}

void lanes_send(struct worker *from, struct worker *to, const struct publication *publication,
                struct commit *commit)
{
    struct lanes *lanes = &from->lanes;
    struct batch *batch = batch_with_room(from, to);
    batch->parcels[batch->count++] = (struct parcel){
        .publication = {.message = message_keep(publication->message),
                        .source = publication->source},
        .commit = commit,
    };
    batch->has_commits |= commit != NULL;
    batch->bytes += message_size(publication->message);
    if (batch->bytes >= MAX_BATCH_BYTES) {
        post_batch(lanes, batch);
    } else if (!lanes->flush_posted) {
        lanes->flush_posted = true;
        event_loop_post_tail(from->loop, &lanes->flush_task);
    }
}

void lanes_init(struct lanes *lanes, size_t worker_count)
{
    *lanes = (struct lanes){
        .open = reactor_alloc_zeroed(worker_count * sizeof(struct batch *)),
        .last_arrived = reactor_alloc_zeroed(worker_count * sizeof(uint64_t)),
        .chosen = reactor_alloc_zeroed(worker_count * sizeof(struct worker *)),
        .flush_task = {.run = post_open_batches},
    };
}

void lanes_free(struct lanes *lanes)
{
    free(lanes->open);
    free(lanes->last_arrived);
    free(lanes->chosen);
}

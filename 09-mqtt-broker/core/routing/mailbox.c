#include "core/routing/mailbox.h"

#include "base/account.h"
#include "core/routing/match.h"
#include "core/shard/broker.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#include <stdlib.h>

enum {
    FIRST_BATCH_CAPACITY = 768, /* small enough for malloc's fastest path */
    MAX_BATCH_BYTES = 512 * 1024,
    MAX_BYTES_UNDER_WAY = 8 * 1024 * 1024,
    ALWAYS_RESERVABLE = 256 * 1024,
};

/* If the publication has no message, a struct packed_message follows the envelope. */
struct envelope {
    alignas(uint64_t) struct publication publication;
    struct commit *commit; /* the sender's; the receiver only hands it back */
    size_t size;           /* up to the next envelope */
};

/* It belongs to whichever loop it was last posted to. */
struct batch {
    struct task task;
    struct worker *from;
    struct worker *to;
    uint64_t bytes;
    uint64_t reserved; /* in the memory account, for its deliveries */
    uint32_t count;
    bool has_commits;
    size_t length; /* of `envelopes` */
    size_t capacity;
    alignas(struct envelope) uint8_t envelopes[];
};

/* One worker's outgoing mail. Each array has a place for every worker. */
struct mailboxes {
    struct worker *worker;
    struct batch **open;          /* the batches that are being filled in this turn */
    struct recipient *recipients; /* the answer of mailbox_recipients */
    struct summary_query query;
    struct task flush_task;
    bool flush_posted;
    uint64_t max_bytes_under_way;
    _Atomic uint64_t bytes_under_way; /* the receiving loops subtract from these two */
    _Atomic uint64_t reserved;
};

/* An estimate can be far too high. So a loop reserves only its part of the free memory, and then
 * waits to learn the truth. Otherwise publishers would be refused for memory that nobody needs. */
bool mailboxes_are_full(const struct worker *worker)
{
    const struct mailboxes *mailboxes = worker->mailboxes;
    const uint64_t reserved = mailboxes->reserved;
    return mailboxes->bytes_under_way > mailboxes->max_bytes_under_way ||
           (reserved > ALWAYS_RESERVABLE &&
            (int64_t)(reserved * worker->broker->worker_count) > worker_free_memory(worker));
}

/* A retained message goes to every loop, whether or not it has a subscriber there. A subscription
 * that is made meanwhile counts on its arrival: see retained_replay_queue_slice. */
struct recipients mailbox_recipients(const struct worker *from, struct span topic, bool is_retained)
{
    struct recipient *loops = from->mailboxes->recipients;
    uint32_t count = 0;
    if (from->broker->worker_count == 1)
        return (struct recipients){loops, 0};
    summary_query_set(&from->mailboxes->query, topic);
    for (size_t i = 0; i < from->broker->worker_count; i++) {
        struct worker *other = &from->broker->workers[i];
        if (other == from)
            continue;
        const size_t subscribers =
            filter_summary_count(other->filter_summary, &from->mailboxes->query);
        if (is_retained || subscribers > 0)
            loops[count++] = (struct recipient){other, subscribers};
    }
    return (struct recipients){loops, count};
}

static struct envelope *envelope_at(struct batch *batch, size_t offset)
{
    return (struct envelope *)(batch->envelopes + offset);
}

static struct packed_message *packed_in(struct envelope *envelope)
{
    return (struct packed_message *)(envelope + 1);
}

/* Back on the sender's loop. */
static void batch_returned(struct task *task)
{
    struct batch *batch = CONTAINER_OF(task, struct batch, task);
    REACTOR_TRACE("handoff", "the answers are back from worker-%zu", batch->to->index + 1);
    for (size_t at = 0; at < batch->length; at += envelope_at(batch, at)->size) {
        struct envelope *envelope = envelope_at(batch, at);
        if (envelope->commit != NULL)
            commit_answer(batch->from, envelope->commit, &envelope->publication.placements);
    }
    free(batch);
}

/* On the receiver's loop. Returns whether the sender may have been waiting for this. */
static bool settle_up(struct mailboxes *senders, const struct batch *batch)
{
    account_adjust(-(int64_t)batch->reserved);
    const uint64_t reserved = atomic_fetch_sub(&senders->reserved, batch->reserved);
    const uint64_t bytes = atomic_fetch_sub(&senders->bytes_under_way, batch->bytes);
    return reserved > ALWAYS_RESERVABLE || bytes > senders->max_bytes_under_way;
}

/* On the receiver's loop. */
static void open_envelope(const struct batch *batch, struct envelope *envelope)
{
    struct publication *publication = &envelope->publication;
    if (publication->message != NULL) {
        batch->to->last_arrived[batch->from->index] = publication->message->serial;
        match_and_offer(batch->to, publication);
        message_release(publication->message);
        return;
    }
    struct message view;
    message_unpack(packed_in(envelope), &view);
    match_and_offer(batch->to,
                    &(struct publication){.message = &view, .source = publication->source});
    message_end_view(&view);
}

/* On the receiver's loop. */
static void batch_arrived(struct task *task)
{
    struct batch *batch = CONTAINER_OF(task, struct batch, task);
    struct worker *from = batch->from;
    for (size_t at = 0; at < batch->length; at += envelope_at(batch, at)->size)
        open_envelope(batch, envelope_at(batch, at));
    if (settle_up(from->mailboxes, batch))
        worker_wake(from);
    if (batch->has_commits) {
        task->run = batch_returned;
        event_loop_post(from->loop, task);
    } else {
        free(batch);
    }
}

static void post_batch(struct mailboxes *mailboxes, struct batch *batch)
{
    REACTOR_TRACE("handoff", "%u messages to worker-%zu", batch->count, batch->to->index + 1);
    mailboxes->open[batch->to->index] = NULL;
    mailboxes->bytes_under_way += batch->bytes;
    event_loop_post(batch->to->loop, &batch->task);
}

/* At the end of the turn. */
static void post_open_batches(struct task *task)
{
    struct mailboxes *mailboxes = CONTAINER_OF(task, struct mailboxes, flush_task);
    mailboxes->flush_posted = false;
    for (size_t i = 0; i < mailboxes->worker->broker->worker_count; i++) {
        if (mailboxes->open[i] != NULL)
            post_batch(mailboxes, mailboxes->open[i]);
    }
}

static struct batch *batch_with_room(struct worker *from, struct worker *to, size_t size)
{
    struct batch *batch = from->mailboxes->open[to->index];
    if (batch == NULL) {
        batch = reactor_alloc(sizeof *batch + FIRST_BATCH_CAPACITY);
        *batch = (struct batch){.task = {.run = batch_arrived},
                                .from = from,
                                .to = to,
                                .capacity = FIRST_BATCH_CAPACITY};
    }
    if (batch->capacity - batch->length < size) {
        batch->capacity = 2 * batch->capacity + size;
        batch = reactor_realloc(batch, sizeof *batch + batch->capacity);
    }
    from->mailboxes->open[to->index] = batch;
    return batch;
}

/* Rounded up, so that the next envelope is aligned. */
static size_t packed_size(const struct message *message)
{
    const size_t size = sizeof(struct packed_message) + message_size(message) - sizeof *message;
    return (size + alignof(struct envelope) - 1) / alignof(struct envelope) *
           alignof(struct envelope);
}

void mailbox_send(struct worker *from, struct recipient to, const struct publication *publication,
                  struct commit *commit)
{
    worker_assert_owner(from);
    struct mailboxes *mailboxes = from->mailboxes;
    struct message *message = publication->message;
    const bool packs = message->kept == NULL && message_can_be_packed(message);
    const size_t size = sizeof(struct envelope) + (packs ? packed_size(message) : 0);
    struct batch *batch = batch_with_room(from, to.worker, size);
    struct envelope *envelope = envelope_at(batch, batch->length);
    *envelope = (struct envelope){
        .publication = {.message = packs ? NULL : message_keep(message),
                        .source = publication->source},
        .commit = commit,
        .size = size,
    };
    if (packs)
        message_pack(message, packed_in(envelope));
    batch->length += size;
    batch->count++;
    batch->has_commits |= commit != NULL;
    batch->bytes += message_size(message);
    if (to.subscribers > 1) { /* one delivery is smaller than the message, which is counted */
        const uint64_t estimate = (uint64_t)to.subscribers * MEMORY_PER_DELIVERY;
        account_adjust((int64_t)estimate);
        mailboxes->reserved += estimate;
        batch->reserved += estimate;
    }
    if (batch->bytes >= MAX_BATCH_BYTES) {
        post_batch(mailboxes, batch);
    } else if (!mailboxes->flush_posted) {
        mailboxes->flush_posted = true;
        event_loop_post_tail(from->loop, &mailboxes->flush_task);
    }
}

void mailboxes_init(struct worker *worker)
{
    const size_t count = worker->broker->worker_count;
    const uint64_t share = worker->limits->memory_bytes / 16 / count;
    worker->last_arrived = reactor_alloc_zeroed(count * sizeof(uint64_t));
    worker->mailboxes = reactor_alloc(sizeof *worker->mailboxes);
    *worker->mailboxes = (struct mailboxes){
        .worker = worker,
        .open = reactor_alloc_zeroed(count * sizeof(struct batch *)),
        .recipients = reactor_alloc_zeroed(count * sizeof(struct recipient)),
        .max_bytes_under_way = share < MAX_BYTES_UNDER_WAY ? share : MAX_BYTES_UNDER_WAY,
        .flush_task = {.run = post_open_batches},
    };
}

void mailboxes_free(struct worker *worker)
{
    free(worker->mailboxes->open);
    free(worker->mailboxes->recipients);
    summary_query_free(&worker->mailboxes->query);
    free(worker->mailboxes);
    free(worker->last_arrived);
}

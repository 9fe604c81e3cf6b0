#include "core/restore.h"

#include "base/account.h"
#include "core/routing/delayed.h"
#include "core/session/session_lifecycle.h"
#include "core/session/session_subscriptions.h"
#include "core/session/shared_group.h"
#include "core/session/will.h"
#include "core/shard/broker.h"
#include "core/shard/clock.h"
#include "core/state/received_ids.h"
#include "reactor/memory.h"
#include "store/image.h"

#include <stdlib.h>

enum {
    /* A queue keeps a hole for each missing number. After --salvage a gap can be huge, so one that
     * is wider than this is closed by giving the later deliveries new numbers. */
    WIDEST_GAP = 1 << 20,
};

/* The session that a will is waiting for. It is zeroed if there is none, and then the first loop
 * publishes the will. */
struct will_owner {
    struct session *session;
    size_t loop_index;
};

struct restore {
    const struct store_image *image;
    struct message **messages;      /* a heap copy of each of the image's messages */
    struct will_owner *will_owners; /* one for each of the image's wills */
};

static bool is_owned_by(const struct worker *worker, const struct image_queue *stored,
                        bool is_group)
{
    return stored->queue.is_group == is_group &&
           broker_owner_of(worker->broker, stored->queue.name) == worker;
}

/* Tells the store that the queue's newest delivery used to have another number. */
static void log_renumbering(struct worker *worker, uint64_t key, struct queue *queue,
                            uint64_t old_number)
{
    persist_newest_alone(worker, key, queue, (struct former_place){key, old_number});
    if (queue_at(queue, queue->end - 1)->received)
        persist_received(worker, key, queue, queue->end - 1);
}

static void restore_queue(struct worker *worker, const struct restore *restore,
                          const struct image_queue *stored, struct queue *queue)
{
    /* Numbers are lowered by whole rounds of packet ids, so that each delivery keeps its id. */
    uint64_t shift = 0;
    for (size_t i = 0; i < stored->entry_count; i++) {
        const struct image_entry *entry = &stored->entries[i];
        const uint64_t gap = entry->number - shift - queue->end;
        if (i > 0 && gap > WIDEST_GAP)
            shift += gap - gap % PACKET_ID_COUNT;
        const struct delivery delivery = {
            .message = restore->messages[entry->message],
            .identifiers = identifiers_new(entry->identifiers, entry->identifier_count),
            .qos = entry->qos,
            .retain = entry->retain,
            .sent = entry->number < stored->sent_end,
            .received = entry->received,
            .logged = true,
        };
        queue_skip_to(queue, entry->number - shift);
        queue_restore(queue, delivery);
        if (shift > 0)
            log_renumbering(worker, stored->queue.key, queue, entry->number);
    }
    /* A new delivery must not get a number that the log has already marked as sent. */
    if (stored->sent_end > queue->end &&
        (stored->entry_count == 0 || stored->sent_end - queue->end <= WIDEST_GAP))
        queue_skip_to(queue, stored->sent_end);
    worker_count(worker, COUNT_QUEUED, (int64_t)stored->entry_count);
}

/* A name can come up twice if --salvage lost the record that ended the first of the two. Then the
 * one that is met second is ended now. The same goes for sessions. */
static void restore_groups(struct worker *worker, void *context)
{
    const struct restore *restore = context;
    for (size_t i = 0; i < restore->image->queue_count; i++) {
        const struct image_queue *stored = &restore->image->queues[i];
        if (!is_owned_by(worker, stored, true))
            continue;
        struct shared_group *group =
            shared_group_restore(worker, stored->queue.name, stored->queue.key);
        if (group != NULL)
            restore_queue(worker, restore, stored, &group->queue);
        else
            persist_queue_end(worker, stored->queue.key);
    }
}

static int compare_ids(const void *id, const void *will)
{
    const uint64_t wanted = *(const uint64_t *)id;
    const uint64_t found = ((const struct image_timed *)will)->id;
    return (wanted > found) - (wanted < found);
}

static void note_will(const struct restore *restore, struct session *session)
{
    const struct store_image *image = restore->image;
    if (image->will_count == 0)
        return;
    const struct image_timed *will =
        bsearch(&session->key, image->wills, image->will_count, sizeof *will, compare_ids);
    if (will != NULL)
        restore->will_owners[will - image->wills] =
            (struct will_owner){session, session->worker->index};
}

static void restore_session(struct worker *worker, const struct restore *restore,
                            const struct image_queue *stored)
{
    const struct store_queue *facts = &stored->queue;
    struct session *session = session_new(worker, (struct identity){facts->name, facts->user},
                                          facts->key, facts->expiry_seconds);
    restore_queue(worker, restore, stored, &session->outbox.queue);
    outbox_rewind(&session->outbox);
    for (size_t i = 0; i < stored->subscription_count; i++) {
        const struct store_subscription *saved = &stored->subscriptions[i];
        session_subscribe(session, &(struct subscription_request){saved->filter, saved->options,
                                                                  saved->identifier});
    }
    for (size_t i = 0; i < stored->inbound_count; i++)
        received_ids_add(&session->received_ids, stored->inbound_ids[i]);
    note_will(restore, session);
}

static void restore_sessions(struct worker *worker, void *context)
{
    const struct restore *restore = context;
    for (size_t i = 0; i < restore->image->queue_count; i++) {
        const struct image_queue *stored = &restore->image->queues[i];
        if (!is_owned_by(worker, stored, false))
            continue;
        if (session_find(worker, stored->queue.name) == NULL)
            restore_session(worker, restore, stored);
        else
            persist_queue_end(worker, stored->queue.key);
    }
}

/* Each restored member posted an update to its group before this call was posted. Tasks run in
 * order, so by now every group knows its members. */
static void review_groups(struct worker *worker, void *context)
{
    const struct restore *restore = context;
    for (size_t i = 0; i < restore->image->queue_count; i++) {
        const struct image_queue *stored = &restore->image->queues[i];
        if (is_owned_by(worker, stored, true))
            shared_group_review(shared_group_open(worker, stored->queue.name));
    }
}

/* This step comes last. It can publish wills and delayed messages, so every subscriber on every
 * loop must be in place first. */
static void start_timers(struct worker *worker, void *context)
{
    const struct restore *restore = context;
    const struct store_image *image = restore->image;
    for (size_t i = 0; i < image->will_count; i++) {
        const struct image_timed *will = &image->wills[i];
        const struct will_owner *owner = &restore->will_owners[i];
        if (owner->loop_index == worker->index)
            will_restore(worker, owner->session, will->id, restore->messages[will->message],
                         will->due_at);
    }
    for (size_t i = 0; i < image->queue_count; i++) {
        const struct store_queue *facts = &image->queues[i].queue;
        if (!is_owned_by(worker, &image->queues[i], false))
            continue;
        struct session *session = session_find(worker, facts->name);
        if (session->key == facts->key)
            session_go_offline(session,
                               facts->offline_since ? facts->offline_since : clock_now_ms());
    }
    /* The first loop takes all delayed messages, which keeps those of one publisher in order. */
    for (size_t i = 0; worker->index == 0 && i < image->delayed_count; i++) {
        const struct image_timed *saved = &image->delayed[i];
        delayed_restore(worker, (struct delayed_message){saved->due_at, saved->id,
                                                         restore->messages[saved->message]});
    }
}

static void restore_retained(struct retained *retained, const struct restore *restore)
{
    const uint64_t now = clock_now_ms();
    lock_acquire(&retained->lock);
    for (size_t i = 0; i < restore->image->retained_count; i++)
        retained_put(retained, restore->messages[restore->image->retained[i]], UINT64_MAX, now);
    lock_release(&retained->lock);
}

void restore_broker(struct broker *broker, const struct store_image *image)
{
    struct restore restore = {
        .image = image,
        .messages = reactor_alloc((image->message_count + 1) * sizeof(struct message *)),
        .will_owners = reactor_alloc_zeroed((image->will_count + 1) * sizeof(struct will_owner)),
    };
    broker_skip_ids_through(broker, image->highest_id);
    for (size_t i = 0; i < image->message_count; i++)
        restore.messages[i] = message_restore(image->messages[i], i);
    restore_retained(&broker->retained, &restore);

    broker_on_each_worker_with(broker, restore_groups, &restore);
    broker_on_each_worker_with(broker, restore_sessions, &restore);
    broker_on_each_worker_with(broker, review_groups, &restore);
    broker_on_each_worker_with(broker, start_timers, &restore);

    for (size_t i = 0; i < image->message_count; i++)
        message_release(restore.messages[i]);
    free(restore.messages);
    free(restore.will_owners);
}

#include "core/restore.h"

#include "base/account.h"
#include "base/wall_clock.h"
#include "core/protocol/subscribe.h"
#include "core/session/shared_group.h"
#include "core/session/will.h"
#include "core/state/received_ids.h"
#include "reactor/memory.h"
#include "store/image.h"

#include <stdlib.h>

enum {
    /* A gap this wide in a queue's numbers, such as a salvage leaves, is not worth its holes. */
    WIDEST_GAP = 1 << 20,
};

/* All zero for a will that waits for no session: the first loop publishes it. */
struct will_owner {
    struct session *session;
    size_t home;
};

struct restore {
    const struct store_image *image;
    struct message **messages;      /* the image's, on the heap */
    struct will_owner *will_owners; /* one for each of the image's wills */
    struct worker *worker;          /* whose turn it is */
};

static bool is_mine(const struct restore *restore, const struct image_queue *stored, bool is_group)
{
    return stored->queue.is_group == is_group &&
           broker_home(restore->worker->broker, stored->queue.name) == restore->worker;
}

/* Tells the store that the queue's newest delivery used to have another number. */
static void log_renumbering(struct store *store, uint64_t key, const struct queue *queue,
                            uint64_t old_number)
{
    commit_newest_alone(store, key, queue, key, old_number);
    if (queue_at(queue, queue->end - 1)->received)
        store_mark_received(store, key, queue->end - 1);
}

static void restore_queue(const struct restore *restore, const struct image_queue *stored,
                          struct queue *queue)
{
    uint64_t shift = 0; /* whole rounds of packet ids, so that each delivery keeps its id */
    for (size_t i = 0; i < stored->entry_count; i++) {
        const struct image_entry *entry = &stored->entries[i];
        const uint64_t gap = entry->number - shift - queue->end;
        if (i > 0 && gap > WIDEST_GAP)
            shift += gap - gap % PACKET_ID_COUNT;
        queue_skip_to(queue, entry->number - shift);
        struct delivery *delivery =
            queue_push(queue, restore->messages[entry->message],
                       (struct terms){.qos = entry->qos, .retain = entry->retain});
        delivery->identifiers = identifiers_new(entry->identifiers, entry->identifier_count);
        delivery->logged = true;
        delivery->sent = entry->number < stored->sent_end;
        delivery->received = entry->received;
        if (shift > 0)
            log_renumbering(restore->worker->store, stored->queue.key, queue, entry->number);
    }
    /* A new delivery must not get a number that the log has marked as sent. */
    if (stored->sent_end > queue->end &&
        (stored->entry_count == 0 || stored->sent_end - queue->end <= WIDEST_GAP))
        queue_skip_to(queue, stored->sent_end);
    worker_count(restore->worker, COUNT_QUEUED, (int64_t)stored->entry_count);
}

static void restore_groups(void *context)
{
    const struct restore *restore = context;
    for (size_t i = 0; i < restore->image->queue_count; i++) {
        const struct image_queue *stored = &restore->image->queues[i];
        if (!is_mine(restore, stored, true))
            continue;
        struct group *group = group_open(restore->worker, stored->queue.name);
        if (group->key != 0) { /* a salvage lost the end of one of the two */
            store_end_queue(restore->worker->store, stored->queue.key);
            continue;
        }
        group->key = stored->queue.key;
        restore_queue(restore, stored, &group->queue);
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

static void restore_session(const struct restore *restore, const struct image_queue *stored)
{
    const struct store_queue *facts = &stored->queue;
    struct session *session =
        session_new(restore->worker, (struct identity){facts->name, facts->user}, facts->key,
                    facts->expiry_seconds);
    restore_queue(restore, stored, &session->outbox.queue);
    outbox_rewind(&session->outbox);
    for (size_t i = 0; i < stored->subscription_count; i++)
        subscribe_put(session, &stored->subscriptions[i]);
    for (size_t i = 0; i < stored->inbound_count; i++)
        inbound_add(&session->inbound_ids, stored->inbound_ids[i]);
    note_will(restore, session);
}

static void restore_sessions(void *context)
{
    const struct restore *restore = context;
    for (size_t i = 0; i < restore->image->queue_count; i++) {
        const struct image_queue *stored = &restore->image->queues[i];
        if (!is_mine(restore, stored, false))
            continue;
        if (session_find(restore->worker, stored->queue.name) != NULL) /* as for groups */
            store_end_queue(restore->worker->store, stored->queue.key);
        else
            restore_session(restore, stored);
    }
}

/* Every member's news was posted before this call, so each group knows its members by now. */
static void review_groups(void *context)
{
    const struct restore *restore = context;
    for (size_t i = 0; i < restore->image->queue_count; i++) {
        const struct image_queue *stored = &restore->image->queues[i];
        if (is_mine(restore, stored, true))
            group_review(group_open(restore->worker, stored->queue.name));
    }
}

/* Last, because from here on messages are published, and every subscriber must be there. */
static void start_timers(void *context)
{
    const struct restore *restore = context;
    const struct store_image *image = restore->image;
    struct worker *worker = restore->worker;
    const bool is_first = worker->index == 0;
    for (size_t i = 0; i < image->will_count; i++) {
        const struct image_timed *will = &image->wills[i];
        const struct will_owner *owner = &restore->will_owners[i];
        if (owner->home == worker->index)
            will_restore(worker, owner->session, will->id, restore->messages[will->message],
                         will->due_at);
    }
    for (size_t i = 0; i < image->queue_count; i++) {
        const struct store_queue *facts = &image->queues[i].queue;
        if (!is_mine(restore, &image->queues[i], false))
            continue;
        struct session *session = session_find(worker, facts->name);
        if (session->key == facts->key)
            session_go_offline(session,
                               facts->offline_since ? facts->offline_since : wall_clock_ms());
    }
    for (size_t i = 0; is_first && i < image->delayed_count; i++) { /* one loop: one order */
        const struct image_timed *held = &image->delayed[i];
        delayed_restore(worker, (struct delayed_message){held->due_at, held->id,
                                                         restore->messages[held->message]});
    }
}

static void on_each_loop(struct broker *broker, struct restore *restore, void (*step)(void *))
{
    for (size_t i = 0; i < broker->worker_count; i++) {
        restore->worker = &broker->workers[i];
        event_loop_call(restore->worker->loop, step, restore);
    }
}

void restore_broker(struct broker *broker, const struct store_image *image)
{
    struct restore restore = {
        .image = image,
        .messages = reactor_alloc((image->message_count + 1) * sizeof(struct message *)),
        .will_owners = reactor_alloc_zeroed((image->will_count + 1) * sizeof(struct will_owner)),
    };
    broker->last_id = image->highest_id;
    for (size_t i = 0; i < image->message_count; i++) {
        restore.messages[i] = message_new(image->messages[i]);
        restore.messages[i]->serial = (uint64_t)MESSAGE_ORIGIN_DISK << MESSAGE_ORIGIN_SHIFT | i;
    }
    for (size_t i = 0; i < image->retained_count; i++)
        retained_put(&broker->retained, restore.messages[image->retained[i]], UINT64_MAX, NULL,
                     NULL);

    on_each_loop(broker, &restore, restore_groups);
    on_each_loop(broker, &restore, restore_sessions);
    on_each_loop(broker, &restore, review_groups);
    on_each_loop(broker, &restore, start_timers);

    for (size_t i = 0; i < image->message_count; i++)
        message_release(restore.messages[i]);
    free(restore.messages);
    free(restore.will_owners);
}

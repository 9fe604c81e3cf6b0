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
#include "reactor/log.h"
#include "reactor/memory.h"
#include "store/image.h"

#include <inttypes.h>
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
    bool was_offline;
};

struct restore {
    const struct store_image *image;
    uint64_t now;
    /* A heap copy for each of the image's messages, made when something first needs it. The loops
     * take turns to restore, so this needs no lock. */
    struct message **messages;
    struct will_owner *will_owners; /* one for each of the image's wills */
};

static bool is_owned_by(const struct worker *worker, const struct image_queue *stored,
                        bool is_group)
{
    return stored->facts.is_group == is_group &&
           broker_owner_of(worker->broker, stored->facts.name) == worker;
}

/* Returns NULL, and takes no memory, if the message has expired and `may_expire` is set. */
static struct message *message_at(const struct restore *restore, size_t index, bool may_expire)
{
    struct message **message = &restore->messages[index];
    const struct message_content content =
        *message != NULL ? message_content_of(*message) : image_message(restore->image, index);
    if (may_expire && content.expires_at != 0 && restore->now > content.expires_at)
        return NULL;
    if (*message == NULL)
        *message = message_restore(content, index);
    return *message;
}

static bool has_expired(const struct worker *worker, const struct restore *restore,
                        const struct store_queue *session)
{
    const uint64_t end =
        session_expires_at(worker, session->expiry_seconds, session->offline_since);
    return session->offline_since != 0 && end != 0 && restore->now >= end;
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
                          struct image_queue stored, struct queue *queue)
{
    /* Numbers are lowered by whole rounds of packet ids, so that each delivery keeps its id. */
    uint64_t shift = 0;
    int64_t count = 0;
    for (struct image_entry next; image_next_entry(&stored, &next);) {
        const struct store_entry *entry = &next.entry;
        const bool sent = entry->number < stored.sent_end;
        struct message *message = message_at(restore, next.message, !sent && !next.received);
        if (message == NULL) {
            worker_count(worker, COUNT_MESSAGES_EXPIRED, 1);
            persist_remove_entry(worker, entry->key, entry->number);
            continue;
        }
        const uint64_t gap = entry->number - shift - queue->end;
        if (count++ > 0 && gap > WIDEST_GAP)
            shift += gap - gap % PACKET_ID_COUNT;
        const struct delivery delivery = {
            .message = message,
            .identifiers = identifiers_new(entry->identifiers, entry->identifier_count),
            .qos = entry->qos,
            .retain = entry->retain,
            .sent = sent,
            .received = next.received,
            .logged = true,
        };
        queue_skip_to(queue, entry->number - shift);
        queue_restore(queue, delivery);
        if (shift > 0)
            log_renumbering(worker, entry->key, queue, entry->number);
    }
    /* A new delivery must not get a number that the log has already marked as sent. */
    if (stored.sent_end > queue->end && (count == 0 || stored.sent_end - queue->end <= WIDEST_GAP))
        queue_skip_to(queue, stored.sent_end);
    worker_count(worker, COUNT_QUEUED, count);
}

/* A name can come up twice if --salvage lost the record that ended the first of the two. Then the
 * one that is met second is ended now. The same goes for sessions. */
static void restore_groups(struct worker *worker, void *context)
{
    const struct restore *restore = context;
    for (size_t i = 0; i < restore->image->queue_count; i++) {
        const struct image_queue stored = image_queue(restore->image, i);
        if (!is_owned_by(worker, &stored, true))
            continue;
        struct shared_group *group =
            shared_group_restore(worker, stored.facts.name, stored.facts.key);
        if (group != NULL)
            restore_queue(worker, restore, stored, &group->queue);
        else
            persist_queue_end(worker, stored.facts.key);
    }
}

static int compare_ids(const void *id, const void *will)
{
    const uint64_t wanted = *(const uint64_t *)id;
    const uint64_t found = ((const struct image_held *)will)->id;
    return (wanted > found) - (wanted < found);
}

static void note_will(const struct restore *restore, struct session *session, bool was_offline)
{
    const struct store_image *image = restore->image;
    if (image->will_count == 0)
        return;
    const struct image_held *will =
        bsearch(&session->key, image->wills, image->will_count, sizeof *will, compare_ids);
    if (will != NULL)
        restore->will_owners[will - image->wills] =
            (struct will_owner){session, session->worker->index, was_offline};
}

static void restore_session(struct worker *worker, const struct restore *restore,
                            struct image_queue stored)
{
    const struct store_queue *facts = &stored.facts;
    struct session *session = session_new(worker, (struct identity){facts->name, facts->user},
                                          facts->key, facts->expiry_seconds);
    note_will(restore, session, facts->offline_since != 0);
    if (has_expired(worker, restore, facts))
        return; /* it stays empty until the last step ends it, and publishes its will */

    restore_queue(worker, restore, stored, &session->outbox.queue);
    outbox_rewind(&session->outbox);
    for (struct store_subscription saved; image_next_subscription(&stored, &saved);)
        session_subscribe(
            session, &(struct subscription_request){saved.filter, saved.options, saved.identifier});
    for (uint16_t packet_id; image_next_received_id(&stored, &packet_id);)
        session_add_received_id(session, packet_id);
}

static void restore_sessions(struct worker *worker, void *context)
{
    const struct restore *restore = context;
    for (size_t i = 0; i < restore->image->queue_count; i++) {
        const struct image_queue stored = image_queue(restore->image, i);
        if (!is_owned_by(worker, &stored, false))
            continue;
        if (session_find(worker, stored.facts.name) == NULL)
            restore_session(worker, restore, stored);
        else
            persist_queue_end(worker, stored.facts.key);
    }
}

/* Each restored member posted an update to its group before this call was posted. Tasks run in
 * order, so by now every group knows its members. */
static void review_groups(struct worker *worker, void *context)
{
    const struct restore *restore = context;
    for (size_t i = 0; i < restore->image->queue_count; i++) {
        const struct image_queue stored = image_queue(restore->image, i);
        if (is_owned_by(worker, &stored, true))
            shared_group_review(shared_group_open(worker, stored.facts.name));
    }
}

static void start_expiry(struct worker *worker, const struct restore *restore,
                         const struct image_queue *stored)
{
    const struct store_queue *facts = &stored->facts;
    struct session *session = session_find(worker, facts->name);
    if (session == NULL || session->key != facts->key)
        return; /* it was the second with this name */
    const uint64_t since = facts->offline_since != 0 ? facts->offline_since : clock_now_ms();
    if (has_expired(worker, restore, facts))
        session_expire(session);
    else
        session_go_offline(session, since, stored->last_seen != 0 ? stored->last_seen : since);
}

/* This step comes last. It can publish wills and delayed messages, so every subscriber on every
 * loop must be in place first. */
static void start_timers(struct worker *worker, void *context)
{
    const struct restore *restore = context;
    const struct store_image *image = restore->image;
    for (size_t i = 0; i < image->will_count; i++) {
        const struct image_held *will = &image->wills[i];
        const struct will_owner *owner = &restore->will_owners[i];
        if (owner->loop_index == worker->index)
            will_restore(worker, owner->session, will->id,
                         message_at(restore, will->message, false), will->due_at,
                         owner->was_offline);
    }
    for (size_t i = 0; i < image->queue_count; i++) {
        const struct image_queue stored = image_queue(image, i);
        if (is_owned_by(worker, &stored, false))
            start_expiry(worker, restore, &stored);
    }
    /* The first loop takes all delayed messages, which keeps those of one publisher in order. */
    for (size_t i = 0; worker->index == 0 && i < image->delayed_count; i++) {
        const struct image_held *saved = &image->delayed[i];
        delayed_restore(worker,
                        (struct delayed_message){saved->due_at, saved->id,
                                                 message_at(restore, saved->message, false)});
    }
}

static void restore_retained(struct broker *broker, const struct restore *restore)
{
    lock_acquire(&broker->retained.lock);
    for (size_t i = 0; i < restore->image->retained_count; i++) {
        const size_t index = restore->image->retained[i].message;
        struct message *message = message_at(restore, index, true);
        if (message != NULL)
            retained_put(&broker->retained, message, UINT64_MAX);
        else
            persist_remove_retained(broker, image_message(restore->image, index).topic);
    }
    lock_release(&broker->retained.lock);
}

/* All of it was acknowledged, so none of it may be left out. */
static void warn_if_over_limit(const struct broker *broker)
{
    if (!worker_is_out_of_memory(&broker->workers[0]))
        return;
    reactor_log_at(REACTOR_LOG_WARNING,
                   "%s holds %" PRIu64
                   " MiB, which is more than --max-memory; all of it is loaded, but no new "
                   "data is taken until enough has been delivered or has expired",
                   broker->settings->data_dir, account_used() >> 20);
}

void restore_broker(struct broker *broker, const struct store_image *image)
{
    struct restore restore = {
        .image = image,
        .now = clock_now_ms(),
        .messages = reactor_alloc_zeroed((image->message_index_end + 1) * sizeof(struct message *)),
        .will_owners = reactor_alloc_zeroed((image->will_count + 1) * sizeof(struct will_owner)),
    };
    broker_skip_ids_through(broker, image->highest_id);
    restore_retained(broker, &restore);

    broker_on_each_worker_with(broker, restore_groups, &restore);
    broker_on_each_worker_with(broker, restore_sessions, &restore);
    broker_on_each_worker_with(broker, review_groups, &restore);
    broker_on_each_worker_with(broker, start_timers, &restore);

    for (size_t i = 0; i < image->message_index_end; i++) {
        if (restore.messages[i] != NULL)
            message_release(restore.messages[i]);
    }
    free(restore.messages);
    free(restore.will_owners);
    warn_if_over_limit(broker);
}

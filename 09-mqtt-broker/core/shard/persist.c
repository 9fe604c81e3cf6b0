#include "core/shard/persist.h"

#include "base/account.h"
#include "codec/topic.h"
#include "core/shard/broker.h"
#include "reactor/memory.h"
#include "store/image.h"

#include <errno.h>
#include <stdlib.h>

enum {
    /* Past this, a client that sends retained messages at QoS 0 has to wait for the disk too. */
    MOST_UNAWAITED_BYTES = 8 << 20,
};

/* ---- The run of removals */

static void write_removals(struct worker *worker)
{
    struct removal_run *run = &worker->removals;
    if (run->count > 0)
        store_remove_run(worker->store, run->key, run->first, run->count);
    run->count = 0;
}

static void write_removals_at_end_of_turn(struct task *task)
{
    struct worker *worker = CONTAINER_OF(task, struct worker, removals.write_task);
    worker->removals.write_posted = false;
    write_removals(worker);
}

/* The store, ready for this loop's next record. The removals that came before are written first, so
 * that the log has the loop's changes in their true order. */
static struct store *log_of(struct worker *worker)
{
    write_removals(worker);
    return worker->store;
}

/* ---- Start and stop */

/* On the store's thread, when more of the log has become durable. */
static void on_progress(void *broker)
{
    broker_wake_workers(broker);
}

static void on_failure(void *context)
{
    struct broker *broker = context;
    broker->store_has_failed = true;
    broker->store_failed(broker->handle);
}

static void attach(struct worker *worker)
{
    worker->store = worker->broker->store;
    worker->removals.write_task.run = write_removals_at_end_of_turn;
}

static void detach(struct worker *worker)
{
    write_removals(worker);
    worker->store = NULL;
    worker_resume_waiters(worker); /* so that whoever waits for the disk can give up */
}

int persist_open(struct broker *broker, struct store_image **image)
{
    const struct settings *settings = broker->settings;
    *image = NULL;
    if (settings->data_dir == NULL)
        return 0;
    const struct store_options options = {
        .directory = settings->data_dir,
        .sync = settings->sync,
        .interval_ms = (uint32_t)settings->sync_interval_ms,
        .salvage = settings->salvage,
        .keeps_clock = true,
        .progressed = on_progress,
        .failed = on_failure,
        .context = broker,
    };
    struct store *store;
    const int result = store_open(&store, image, &options);
    if (result < 0)
        return result;
    broker->store = store;
    broker_on_each_worker(broker, attach);
    return 0;
}

void persist_free_image(struct store_image *image)
{
    store_image_free(image);
}

void persist_detach(struct broker *broker)
{
    broker_on_each_worker(broker, detach);
}

int persist_close(struct broker *broker)
{
    return broker->store != NULL ? store_close(broker->store) : 0;
}

int broker_backup(struct broker *broker, const char *directory,
                  void (*done)(void *context, int result), void *context)
{
    return broker->store != NULL ? store_backup(broker->store, directory, done, context) : -ENODATA;
}

/* ---- Questions */

uint64_t persist_new_key(const struct worker *worker)
{
    return persist_is_on(worker) ? broker_new_id(worker->broker) : 0;
}

bool persist_is_durable(const struct worker *worker, uint64_t position)
{
    return position == 0 || (persist_is_on(worker) && position <= store_durable(worker->store));
}

uint64_t persist_sync_now(struct worker *worker)
{
    return persist_is_on(worker) ? store_sync_now(log_of(worker)) : 0;
}

static uint64_t pending_bytes(const struct store *store)
{
    /* Both positions only grow. Reading the smaller one first keeps the difference from going
     * below zero. */
    const uint64_t durable = store_durable(store);
    return store_appended(store) - durable;
}

uint64_t persist_pending_bytes(const struct worker *worker)
{
    return persist_is_on(worker) ? pending_bytes(worker->store) : 0;
}

bool persist_has_tombstone(struct worker *worker, struct span client_id)
{
    if (!persist_is_on(worker))
        return false;
    tombstones_forget_through(&worker->tombstones, store_durable(worker->store));
    return tombstones_have(&worker->tombstones, client_id);
}

struct broker_store_stats broker_store_stats(const struct broker *broker)
{
    if (broker->store == NULL)
        return (struct broker_store_stats){0};
    const struct store_stats stats = store_stats(broker->store);
    return (struct broker_store_stats){
        .has_store = true,
        .disk_bytes = stats.disk_bytes,
        .pending_bytes = pending_bytes(broker->store),
        .records = stats.records,
        .syncs = stats.syncs,
        .compactions = stats.compactions,
    };
}

/* ---- Sessions, shared groups, wills and retained messages */

void persist_session(struct worker *worker, uint64_t key, struct identity who,
                     uint32_t expiry_seconds, uint64_t offline_since, uint64_t last_seen)
{
    if (!persist_is_stored(worker, key))
        return;
    const struct store_queue record = {
        .key = key,
        .name = who.client_id,
        .user = who.user,
        .expiry_seconds = expiry_seconds,
        .offline_since = offline_since,
        .last_seen = last_seen != offline_since ? last_seen : 0,
    };
    store_put_queue(log_of(worker), &record);
}

void persist_session_end(struct worker *worker, uint64_t key, struct span client_id)
{
    if (!persist_is_stored(worker, key))
        return;
    tombstones_forget_through(&worker->tombstones, store_durable(worker->store));
    tombstones_add(&worker->tombstones, client_id, store_end_queue(log_of(worker), key));
}

void persist_group(struct worker *worker, uint64_t key, struct span name)
{
    if (persist_is_stored(worker, key))
        store_put_queue(log_of(worker),
                        &(struct store_queue){.key = key, .is_group = true, .name = name});
}

void persist_queue_end(struct worker *worker, uint64_t key)
{
    if (persist_is_stored(worker, key))
        store_end_queue(log_of(worker), key);
}

void persist_subscribe(struct worker *worker, uint64_t key,
                       const struct subscription_request *request)
{
    if (!persist_is_stored(worker, key))
        return;
    const struct store_subscription record = {
        .filter = request->filter, .options = request->options, .identifier = request->identifier};
    store_subscribe(log_of(worker), key, &record);
}

void persist_unsubscribe(struct worker *worker, uint64_t key, struct span filter)
{
    if (persist_is_stored(worker, key))
        store_unsubscribe(log_of(worker), key, filter);
}

void persist_release_id(struct worker *worker, uint64_t key, uint16_t packet_id)
{
    if (persist_is_stored(worker, key))
        store_release_inbound(log_of(worker), key, packet_id);
}

void persist_will(struct worker *worker, uint64_t key, const struct message_content *content,
                  uint64_t due_at)
{
    if (persist_is_stored(worker, key))
        store_put_will(log_of(worker), key, content, due_at);
}

/* A view that nobody has kept will not be written about again, so it needs no note of its copy. */
static uint64_t *stored_at_of(const struct message *message)
{
    return message->kept != NULL ? &message->kept->stored_at : NULL;
}

uint64_t persist_retained(struct worker *worker, const struct message *message)
{
    assert(lock_is_held(&worker->broker->retained.lock));
    if (!persist_is_on(worker) || topic_is_system(message->topic))
        return 0;
    const struct message_content content = message_content_of(message);
    if (message->qos > 0)
        return store_retain(log_of(worker), &content, stored_at_of(message), STORE_URGENT);
    /* A will is no exception here, since the urgent record that ends it follows at once. */
    const uint64_t position =
        store_retain(log_of(worker), &content, stored_at_of(message), STORE_LAZY);
    return pending_bytes(worker->store) > MOST_UNAWAITED_BYTES ? position : 0;
}

/* ---- Publishes and deliveries */

static struct delivery *newest_of(const struct queue *queue)
{
    return queue_at(queue, queue->end - 1);
}

/* The store's form of the queue's newest delivery. It borrows the delivery's identifiers. */
static struct store_entry newest_entry(uint64_t key, const struct queue *queue)
{
    const struct delivery *delivery = newest_of(queue);
    const struct identifiers *identifiers = delivery->identifiers;
    return (struct store_entry){
        .key = key,
        .number = queue->end - 1,
        .qos = delivery->qos,
        .retain = delivery->retain,
        .marks_sent = delivery->marks_sent,
        .identifier_count = identifiers != NULL ? identifiers->count : 0,
        .identifiers = identifiers != NULL ? identifiers->values : NULL,
    };
}

static void placements_append(struct placements *placements, struct store_entry entry)
{
    if (placements->count == placements->capacity) {
        account_adjust((int64_t)((placements->capacity + 1) * sizeof entry));
        placements->capacity = 2 * placements->capacity + 1;
        placements->items = reactor_realloc(placements->items, placements->capacity * sizeof entry);
    }
    placements->items[placements->count++] = entry;
}

void persist_place_newest(struct worker *worker, uint64_t key, struct queue *queue, bool marks_sent,
                          struct placements *placements)
{
    if (!persist_is_stored(worker, key) || newest_of(queue)->qos == 0)
        return;
    /* Another loop may write this entry, and one of the removals may have freed its packet id. */
    write_removals(worker);
    struct delivery *delivery = newest_of(queue);
    delivery->logged = delivery->awaits_commit = true;
    delivery->marks_sent = marks_sent;
    struct store_entry entry = newest_entry(key, queue);
    /* The session may end, and free its identifiers, before the commit finishes. So copy them. */
    if (entry.identifier_count > 0) {
        const size_t size = entry.identifier_count * sizeof(uint32_t);
        entry.identifiers = memcpy(account_alloc(size), entry.identifiers, size);
    }
    placements_append(placements, entry);
}

static void free_items(const struct placements *placements)
{
    account_adjust(-(int64_t)(placements->capacity * sizeof *placements->items));
    free(placements->items);
}

void placements_move(struct placements *from, struct placements *to)
{
    for (uint32_t i = 0; i < from->count; i++)
        placements_append(to, from->items[i]);
    free_items(from);
    *from = (struct placements){0};
}

bool placements_all_mark_sent(const struct placements *placements)
{
    for (uint32_t i = 0; i < placements->count; i++) {
        if (!placements->items[i].marks_sent)
            return false;
    }
    return true;
}

void placements_free(const struct placements *placements)
{
    for (uint32_t i = 0; i < placements->count; i++)
        account_free((uint32_t *)placements->items[i].identifiers);
    free_items(placements);
}

uint64_t persist_publish(struct worker *worker, const struct message *message,
                         const struct placements *placements, const struct commit_extras *extras)
{
    if (!persist_is_on(worker))
        return 0;
    if (placements->count == 0 && extras->publisher_key == 0 && extras->delay_id == 0 &&
        extras->ends_delay_id == 0 && extras->ends_will_key == 0)
        return 0;
    const struct store_publish record = {
        .message = message_content_of(message),
        .stored_at = stored_at_of(message),
        .entries = placements->items,
        .entry_count = placements->count,
        .inbound_key = extras->publisher_key,
        .inbound_id = extras->received_id,
        .delay_id = extras->delay_id,
        .due_at = extras->due_at,
        .ends_delay_id = extras->ends_delay_id,
        .ends_will_key = extras->ends_will_key,
    };
    return store_publish(log_of(worker), &record);
}

void persist_newest_alone(struct worker *worker, uint64_t key, struct queue *queue,
                          struct former_place former)
{
    struct delivery *delivery = newest_of(queue);
    if (!persist_is_stored(worker, key) || delivery->qos == 0)
        return;
    const struct store_entry entry = newest_entry(key, queue);
    const struct store_publish record = {
        .message = message_content_of(delivery->message),
        .stored_at = stored_at_of(delivery->message),
        .entries = &entry,
        .entry_count = 1,
        .moved_key = former.key,
        .moved_number = former.number,
    };
    store_publish(log_of(worker), &record);
    delivery->logged = true;
}

uint64_t persist_sent(struct worker *worker, uint64_t key, uint64_t end)
{
    return persist_is_stored(worker, key) ? store_mark_sent(log_of(worker), key, end) : 0;
}

uint64_t persist_received(struct worker *worker, uint64_t key, const struct queue *queue,
                          uint64_t number)
{
    if (!queue_at(queue, number)->logged || !persist_is_stored(worker, key))
        return 0;
    return store_mark_received(log_of(worker), key, number);
}

void persist_removal(struct worker *worker, uint64_t key, const struct queue *queue,
                     uint64_t number)
{
    if (queue_at(queue, number)->logged)
        persist_remove_entry(worker, key, number);
}

void persist_remove_entry(struct worker *worker, uint64_t key, uint64_t number)
{
    if (!persist_is_stored(worker, key))
        return;
    struct removal_run *run = &worker->removals;
    if (run->key != key || run->first + run->count != number || run->count == STORE_LONGEST_RUN)
        write_removals(worker);
    if (run->count++ == 0) {
        run->key = key;
        run->first = number;
    }
    if (!run->write_posted) {
        run->write_posted = true;
        event_loop_post_tail(worker->loop, &run->write_task);
    }
}

void persist_remove_retained(struct broker *broker, struct span topic)
{
    if (broker->store != NULL)
        store_retain(broker->store, &(struct message_content){.topic = topic}, NULL, STORE_LAZY);
}

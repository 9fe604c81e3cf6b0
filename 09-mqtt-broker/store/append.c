/* The appends. They run on the loops, and touch only memory. */
#include "store/internal.h"

#include "base/account.h"

uint64_t store_sync_now(struct store *store)
{
    lock_acquire(&store->lock);
    const uint64_t position = store->appended;
    const bool was_lazy = store->urgent_end < position;
    store->urgent_end = position;
    lock_release(&store->lock);
    if (was_lazy)
        pthread_cond_signal(&store->writer_wakes);
    return position;
}

/* With the lock held, just before a record about this message is added. Returns how many bytes back
 * the message already is in the current log. If it is not there, notes that it is about to be. */
static uint64_t distance_to_copy(const struct store *store, uint64_t *stored_at)
{
    const uint64_t first_byte = store->appended + 1;
    if (*stored_at > store->log_start)
        return first_byte - *stored_at;
    *stored_at = first_byte;
    return 0;
}

uint64_t store_add_record(struct store *store, const struct record *record)
{
    assert(lock_is_held(&store->lock));
    /* After a failure a record is dropped. It still gets a position, which never
     * becomes durable. */
    const size_t before = store->pending.length;
    if (store->error == 0)
        record_encode(&store->pending, record);
    const size_t size = store->pending.length - before;
    const uint64_t position = store->appended + (size > 0 ? size : 1);
    atomic_store_explicit(&store->appended, position, memory_order_release);
    account_adjust((int64_t)size);
    return position;
}

static uint64_t append(struct store *store, struct record record, uint64_t *stored_at,
                       enum store_urgency urgency)
{
    lock_acquire(&store->lock);
    assert(!store->stopping && "the store is being closed");
    if (record_is_publish(&record) && stored_at != NULL)
        record = record_for_publish(record.publish, distance_to_copy(store, stored_at));
    else if (stored_at != NULL)
        *stored_at = store->appended + 1;

    /* The writer sleeps only while nothing is pending, so only the first record has to wake it. */
    const bool must_wake = store->pending.length == 0;
    const uint64_t position = store_add_record(store, &record);
    if (urgency == STORE_URGENT)
        store->urgent_end = position;
    lock_release(&store->lock);
    if (must_wake)
        pthread_cond_signal(&store->writer_wakes);
    return position;
}

static uint64_t append_urgent(struct store *store, struct record record)
{
    return append(store, record, NULL, STORE_URGENT);
}

static struct record numbers(enum record_type type, uint64_t key, uint64_t number)
{
    return (struct record){.type = type, .key = key, .number = number};
}

uint64_t store_put_queue(struct store *store, const struct store_queue *queue)
{
    return append_urgent(store, record_for_queue(queue));
}

uint64_t store_end_queue(struct store *store, uint64_t key)
{
    return append_urgent(store, numbers(RECORD_END_QUEUE, key, 0));
}

uint64_t store_subscribe(struct store *store, uint64_t key,
                         const struct store_subscription *subscription)
{
    return append_urgent(
        store, (struct record){.type = RECORD_SUBSCRIBE, .key = key, .subscription = subscription});
}

uint64_t store_unsubscribe(struct store *store, uint64_t key, struct span filter)
{
    const struct store_subscription ended = {.filter = filter};
    return append_urgent(
        store, (struct record){.type = RECORD_UNSUBSCRIBE, .key = key, .subscription = &ended});
}

uint64_t store_publish(struct store *store, const struct store_publish *publish)
{
    return append(store, record_for_publish(publish, 0), publish->stored_at, STORE_URGENT);
}

uint64_t store_mark_sent(struct store *store, uint64_t key, uint64_t end)
{
    return append_urgent(store, numbers(RECORD_SENT, key, end));
}

uint64_t store_mark_received(struct store *store, uint64_t key, uint64_t number)
{
    return append_urgent(store, numbers(RECORD_RECEIVED, key, number));
}

uint64_t store_remove_entry(struct store *store, uint64_t key, uint64_t number)
{
    return append(store, numbers(RECORD_REMOVE, key, number), NULL, STORE_LAZY);
}

uint64_t store_remove_run(struct store *store, uint64_t key, uint64_t first, uint32_t count)
{
    assert(count <= STORE_LONGEST_RUN && "a start would take the record for damage");
    struct record record = numbers(RECORD_REMOVE_RUN, key, first);
    record.run_length = count;
    return append(store, record, NULL, STORE_LAZY);
}

uint64_t store_release_inbound(struct store *store, uint64_t key, uint16_t packet_id)
{
    return append_urgent(store, numbers(RECORD_RELEASE, key, packet_id));
}

uint64_t store_retain(struct store *store, const struct message_content *message,
                      uint64_t *stored_at, enum store_urgency urgency)
{
    return append(store, (struct record){.type = RECORD_RETAIN, .message = message}, stored_at,
                  urgency);
}

uint64_t store_put_will(struct store *store, uint64_t key, const struct message_content *message,
                        uint64_t due_at)
{
    if (message == NULL)
        return append_urgent(store, numbers(RECORD_END_WILL, key, 0));
    struct record record = numbers(RECORD_WILL, key, due_at);
    record.message = message;
    return append_urgent(store, record);
}

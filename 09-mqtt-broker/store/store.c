/* The store as the broker sees it: opening and closing on the main thread, and the appends, which
 * run on the loops and touch only memory. */
#include "store/internal.h"

#include "base/account.h"
#include "reactor/memory.h"

#include <stdlib.h>

static void destroy(struct store *store)
{
    log_file_close(&store->log);
    folder_close(&store->folder);
    gauge_free(&store->gauge);
    record_decoder_free(&store->decoder);
    free(store->pending.data);
    free(store);
}

int store_open(struct store **store, struct store_image **image,
               const struct store_options *options)
{
    struct store *opened = reactor_alloc(sizeof *opened);
    *opened = (struct store){
        .options = *options,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .writer_wakes = PTHREAD_COND_INITIALIZER,
        .syncer_wakes = PTHREAD_COND_INITIALIZER,
        .log_lock = PTHREAD_MUTEX_INITIALIZER,
        .log = {.fd = -1},
    };
    gauge_init(&opened->gauge);
    *store = opened;
    *image = NULL;

    int result = folder_open(&opened->folder, options->directory);
    if (result == 0)
        result = store_recover(opened, image);
    if (result == 0)
        result = store_start_writer(opened);
    if (result < 0) {
        store_image_free(*image);
        destroy(opened);
        *image = NULL;
        *store = NULL;
    }
    return result;
}

int store_close(struct store *store)
{
    store_stop_writer(store);
    int result = store->error;
    if (result == 0)
        result = store_sync_log(store);
    if (result == 0)
        result = log_file_finish(&store->log, false);
    destroy(store);
    return result;
}

uint64_t store_appended(const struct store *store)
{
    return store->appended;
}

uint64_t store_durable(const struct store *store)
{
    return store->durable;
}

struct store_stats store_stats(const struct store *store)
{
    return (struct store_stats){store->disk_bytes, store->records, store->syncs,
                                store->compactions};
}

static uint64_t append(struct store *store, struct record record)
{
    pthread_mutex_lock(&store->lock);
    const size_t before = store->pending.length;

    /* After a failure a record is dropped. Its position never becomes durable. */
    if (store->error == 0)
        record_encode(&store->pending, &record);
    const size_t size = store->pending.length - before;
    const uint64_t position = store->appended + (size > 0 ? size : 1);
    atomic_store_explicit(&store->appended, position, memory_order_release);
    pthread_mutex_unlock(&store->lock);

    account_adjust((int64_t)size);
    /* The writer sleeps only while nothing is pending. */
    if (before == 0)
        pthread_cond_signal(&store->writer_wakes);
    return position;
}

static uint64_t append_numbers(struct store *store, enum record_type type, uint64_t key,
                               uint64_t number)
{
    return append(store, (struct record){.type = type, .key = key, .number = number});
}

uint64_t store_put_queue(struct store *store, const struct store_queue *queue)
{
    return append(store, (struct record){.type = RECORD_QUEUE, .key = queue->key, .queue = queue});
}

uint64_t store_end_queue(struct store *store, uint64_t key)
{
    return append_numbers(store, RECORD_END_QUEUE, key, 0);
}

uint64_t store_subscribe(struct store *store, uint64_t key,
                         const struct store_subscription *subscription)
{
    return append(
        store, (struct record){.type = RECORD_SUBSCRIBE, .key = key, .subscription = subscription});
}

uint64_t store_unsubscribe(struct store *store, uint64_t key, struct span filter)
{
    const struct store_subscription ended = {.filter = filter};
    return append(store,
                  (struct record){.type = RECORD_UNSUBSCRIBE, .key = key, .subscription = &ended});
}

uint64_t store_publish(struct store *store, const struct store_publish *publish)
{
    return append(store, (struct record){.type = RECORD_PUBLISH, .publish = publish});
}

uint64_t store_mark_sent(struct store *store, uint64_t key, uint64_t end)
{
    return append_numbers(store, RECORD_SENT, key, end);
}

uint64_t store_mark_received(struct store *store, uint64_t key, uint64_t number)
{
    return append_numbers(store, RECORD_RECEIVED, key, number);
}

uint64_t store_remove_entry(struct store *store, uint64_t key, uint64_t number)
{
    return append_numbers(store, RECORD_REMOVE, key, number);
}

uint64_t store_release_inbound(struct store *store, uint64_t key, uint16_t packet_id)
{
    return append_numbers(store, RECORD_RELEASE, key, packet_id);
}

uint64_t store_retain(struct store *store, const struct message_content *message)
{
    return append(store, (struct record){.type = RECORD_RETAIN, .message = message});
}

uint64_t store_put_will(struct store *store, uint64_t key, const struct message_content *message,
                        uint64_t due_at)
{
    if (message == NULL)
        return append_numbers(store, RECORD_END_WILL, key, 0);
    return append(
        store,
        (struct record){.type = RECORD_WILL, .key = key, .number = due_at, .message = message});
}

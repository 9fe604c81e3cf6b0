/* The writer's thread. It takes all that has been appended as one write batch, writes it, syncs it
 * and tells the loops. Whatever they append meanwhile is the next batch. Databases call this group
 * commit. An urgent record never waits for a timer: a lone one is synced at once, and under load
 * the batches grow until the disk keeps up.
 *
 * A batch that holds only lazy records is written but not synced, until an urgent record follows or
 * STORE_LAZY_SYNC_MS have passed. In the interval mode, all syncing is left to the syncer. */
#include "store/internal.h"

#include "base/account.h"
#include "reactor/clock.h"
#include "reactor/log.h"
#include "reactor/thread.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

enum {
    KEPT_BUFFER_BYTES = 1 << 20, /* a buffer that a burst has made larger than this is freed */
    /* This many lazy bytes are synced at once, or the next urgent record would wait for them. */
    MOST_LAZY_BYTES = 1 << 20,
    CLOCK_PERIOD_MS = 1000,
};

struct write_batch {
    struct record_buffer records;
    uint64_t end; /* the position of its last record */
    bool is_urgent;
    bool ends_log; /* a compaction starts after it */
    bool is_last;
    bool compactor_done;
    struct backup *backup; /* for that compaction to write; may be NULL */
};

int store_sync_log(struct store *store)
{
    assert(lock_is_held(&store->log_lock) && "the log may be replaced at any time");
    assert(!lock_is_held(&store->lock) && "the loops would wait for the disk");
    const uint64_t before = store->log.synced;
    const int result = log_file_sync(&store->log);
    if (store->log.synced != before)
        store->syncs++;
    return result;
}

static bool wants_new_log(const struct store *store)
{
    return !store->compacting &&
           (store->requested_backup != NULL || live_size_wants_compaction(&store->live_size));
}

static bool has_work(const struct store *store)
{
    return store->pending.length > 0 || store->urgent_end > store->durable || store->stopping ||
           store->compactor_done || store->error != 0 || wants_new_log(store);
}

/* A mark goes along with the other records, at most once a second. An idle broker writes one only
 * when somebody sets the date, so that it does not keep the disk busy. */
static void mark_clock(struct store *store)
{
    const bool is_due =
        store->pending.length > 0 && steady_clock_ms() - store->clock.steady_ms >= CLOCK_PERIOD_MS;
    if (!is_due && !store->stopping && !steady_clock_date_was_set(store->clock))
        return;
    store->clock = steady_clock_mark();
    const struct record record = record_for_clock(store->clock);
    store_add_record(store, &record);
}

/* When the writer must look up even if no work has come, or 0 if it need not. */
static uint64_t next_deadline_ns(const struct store *store)
{
    if (store->sync_due_ns != 0 || !store->options.keeps_clock)
        return store->sync_due_ns;
    return reactor_now_ns() + (uint64_t)CLOCK_PERIOD_MS * REACTOR_NS_PER_MS;
}

/* Waits for work or for a deadline, and swaps the batch's empty buffer for the full one. */
static int take_batch(struct store *store, struct write_batch *batch)
{
    const uint64_t deadline_ns = next_deadline_ns(store);
    lock_acquire(&store->lock);
    while (!has_work(store) && store_wait(store, &store->writer_wakes, deadline_ns))
        continue;
    if (store->options.keeps_clock)
        mark_clock(store);

    const struct record_buffer empty = batch->records;
    *batch = (struct write_batch){
        .records = store->pending,
        .end = store->appended,
        .is_urgent = store->urgent_end > store->durable,
        .ends_log = wants_new_log(store),
        .is_last = store->stopping,
        .compactor_done = store->compactor_done,
    };
    store->pending = empty;
    store->compactor_done = false;
    if (batch->ends_log) {
        store->log_start = store->appended;
        batch->backup = store->requested_backup;
        store->requested_backup = NULL;
    }
    const int error = store->error;
    lock_release(&store->lock);
    return error;
}

static int write_records(struct store *store, struct record_buffer *records)
{
    if (records->length == 0)
        return 0;
    if (store->options.sync == STORE_SYNC_ALWAYS)
        log_file_write_ahead(&store->log, records->length);
    const int result = log_file_append(&store->log, records);
    if (result == 0)
        store->disk_bytes += records->length;
    return result;
}

static void announce(struct store *store, uint64_t position)
{
    lock_acquire(&store->lock);
    const bool moves = store->error == 0 && position > store->durable;
    if (moves)
        store->durable = position;
    if (moves && !store->syncer_has_work) {
        store->syncer_has_work = true;
        pthread_cond_signal(&store->syncer_wakes);
    }
    lock_release(&store->lock);
    if (moves && store->options.progressed != NULL)
        store->options.progressed(store->options.context);
}

static bool can_put_off_sync(struct store *store, const struct write_batch *batch)
{
    if (batch->is_urgent || batch->ends_log || batch->is_last || batch->end == store->durable ||
        batch->end - store->durable >= MOST_LAZY_BYTES)
        return false;
    const uint64_t now = reactor_now_ns();
    if (store->sync_due_ns == 0)
        store->sync_due_ns = now + (uint64_t)STORE_LAZY_SYNC_MS * REACTOR_NS_PER_MS;
    return now < store->sync_due_ns;
}

static int commit(struct store *store, struct write_batch *batch)
{
    const bool syncs = store->options.sync == STORE_SYNC_ALWAYS;
    const size_t length = batch->records.length;
    int result = write_records(store, &batch->records);
    const bool is_put_off = syncs && can_put_off_sync(store, batch);
    if (result == 0 && syncs && !is_put_off) {
        store->sync_due_ns = 0;
        lock_acquire(&store->log_lock);
        result = store_sync_log(store);
        lock_release(&store->log_lock);
    }
    account_adjust(-(int64_t)length);
    if (result == 0 && !is_put_off && batch->end > store->durable) {
        REACTOR_TRACE("sync", "%s: %zu more bytes are durable", folder_name(store->log.id).text,
                      (size_t)(batch->end - store->durable));
        announce(store, batch->end);
    }
    return result;
}

/* Nobody waits for this bookkeeping, so it comes after the announcement. Empties the buffer. */
static void count_records(struct store *store, struct record_buffer *records)
{
    uint64_t count = 0;
    for (size_t at = 0; at < records->length; count++) {
        const struct span bytes = {records->data + at, record_size(records->data + at)};
        struct record record;
        if (!live_size_pass_over(&store->live_size, bytes) &&
            record_decode(&store->decoder, bytes, &record) == NULL)
            live_size_count(&store->live_size, &record, bytes.length);
        at += bytes.length;
    }
    store->records += count;
    records->length = 0;
    if (records->capacity > KEPT_BUFFER_BYTES) {
        free(records->data);
        *records = (struct record_buffer){0};
    }
}

static void join_compactor(struct store *store)
{
    if (store->compacting)
        reactor_thread_join(store->compactor);
    store->compacting = false;
}

/* A backup that was asked for, but that the writer will now never start. */
static void cancel_backup(struct store *store)
{
    lock_acquire(&store->lock);
    struct backup *backup = store->requested_backup;
    store->requested_backup = NULL;
    lock_release(&store->lock);
    store_end_backup(store, backup, -ECANCELED);
}

void *store_run_writer(void *context)
{
    struct store *store = context;
    store_role = ROLE_WRITER;
    reactor_name_thread("store");
    /* Under this policy a thread that wakes does not push a running one aside. So when we share a
     * CPU with a loop, the loop finishes its turn first, and the batches are larger. If the call
     * fails, only speed is lost. */
    (void)pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});

    /* This mark is not written. Calling it a period old makes the first batch write one. */
    store->clock = steady_clock_mark();
    store->clock.steady_ms -= CLOCK_PERIOD_MS;
    store->clock.date_ms -= CLOCK_PERIOD_MS;

    struct write_batch batch = {0};
    int result = 0;
    while (result == 0 && !batch.is_last) {
        result = take_batch(store, &batch);
        if (batch.compactor_done)
            join_compactor(store);
        if (result == 0)
            result = commit(store, &batch);
        count_records(store, &batch.records);
        if (result == 0 && batch.ends_log)
            store_start_compaction(store, batch.backup);
    }
    if (result < 0) {
        store_fail(store, result);
        store_end_backup(store, batch.backup, result);
    }
    join_compactor(store);
    cancel_backup(store);
    free(batch.records.data);
    return NULL;
}

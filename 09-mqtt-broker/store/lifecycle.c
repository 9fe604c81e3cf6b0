/* Opens and closes a store, and tells how far it has come. Opening and closing wait for
 * the disk. */
#include "store/internal.h"

#include "reactor/memory.h"
#include "reactor/thread.h"

#include <stdlib.h>

static void destroy(struct store *store)
{
    log_file_close(&store->log);
    folder_close(&store->folder);
    live_size_free(&store->live_size);
    record_decoder_free(&store->decoder);
    pthread_cond_destroy(&store->writer_wakes);
    pthread_cond_destroy(&store->syncer_wakes);
    free(store->pending.data);
    free(store);
}

static void stop_writer(struct store *store)
{
    lock_acquire(&store->lock);
    store->stopping = true;
    pthread_cond_signal(&store->writer_wakes);
    pthread_cond_signal(&store->syncer_wakes);
    lock_release(&store->lock);
    reactor_thread_join(store->writer);
}

static int start_threads(struct store *store)
{
    int result = store_start_thread(store, &store->writer, store_run_writer);
    if (result < 0 || store->options.sync == STORE_SYNC_ALWAYS)
        return result;
    result = store_start_thread(store, &store->syncer, store_run_syncer);
    if (result < 0)
        stop_writer(store);
    return result;
}

/* If the date has gone back, the folder's mark no longer fits it, and the next start would miss the
 * time that passes from here on. An idle broker writes no mark by itself, so we add one. */
static void resume_clock(struct store *store, struct clock_mark latest)
{
    steady_clock_resume(latest);
    if (!steady_clock_date_was_set(latest))
        return;
    const struct record record = record_for_clock(steady_clock_mark());
    lock_acquire(&store->lock);
    store_add_record(store, &record);
    lock_release(&store->lock);
}

int store_open(struct store **store, struct store_image **image,
               const struct store_options *options)
{
    struct store *opened = reactor_alloc(sizeof *opened);
    *opened = (struct store){.options = *options, .log = {.fd = -1}};
    lock_init(&opened->lock, LOCK_STORE);
    lock_init(&opened->log_lock, LOCK_STORE_LOG);
    store_init_condition(&opened->writer_wakes);
    store_init_condition(&opened->syncer_wakes);
    *store = opened;
    *image = NULL;

    int result = folder_open(&opened->folder, options->directory, "--data-dir");
    if (result == 0)
        result = store_recover(opened, image);
    if (result == 0 && options->keeps_clock && (*image)->clock.steady_ms != 0)
        resume_clock(opened, (*image)->clock);
    if (result == 0)
        result = start_threads(opened);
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
    assert(store_role == ROLE_CALLER && "a thread of the store's would wait for itself");
    stop_writer(store);
    if (store->options.sync == STORE_SYNC_INTERVAL)
        reactor_thread_join(store->syncer);

    lock_acquire(&store->log_lock);
    int result = store->error;
    if (result == 0)
        result = store_sync_log(store);
    if (result == 0)
        result = log_file_trim(&store->log);
    if (result == 0)
        result = log_file_finish(&store->log, false);
    lock_release(&store->log_lock);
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

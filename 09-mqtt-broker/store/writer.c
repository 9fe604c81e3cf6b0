/* Group commit. The writer takes all that has been appended, writes it, syncs, and tells the
 * loops. Whatever they append meanwhile is the next group. No timer is needed: a lone record is
 * synced at once, and under load the groups grow until the disk keeps up.
 *
 * In the interval mode the writer does not sync. A second thread does, so that writes, and with
 * them the acknowledgements, go on during a sync. */
#include "store/internal.h"

#include "base/account.h"
#include "reactor/log.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

enum {
    KEPT_BUFFER_BYTES = 4 << 20, /* a buffer that a burst made larger is given back */
    NANOSECONDS_A_SECOND = 1000000000,
};

struct group {
    struct record_buffer records;
    uint64_t end; /* the position of its last record */
    bool is_last;
    bool compactor_done;
};

void store_fail(struct store *store, int error)
{
    pthread_mutex_lock(&store->lock);
    const bool first = store->error == 0;
    if (first)
        store->error = error;
    pthread_cond_signal(&store->writer_wakes);
    pthread_mutex_unlock(&store->lock);
    if (first && store->options.failed != NULL)
        store->options.failed(store->options.context);
}

int store_sync_log(struct store *store)
{
    const uint64_t before = store->log.synced;
    const int result = log_file_sync(&store->log);
    if (store->log.synced != before)
        store->syncs++;
    return result;
}

/* Waits for work, and swaps the group's empty buffer for the full one. */
static int take_group(struct store *store, struct group *group)
{
    pthread_mutex_lock(&store->lock);
    while (store->pending.length == 0 && !store->stopping && !store->compactor_done &&
           store->error == 0)
        pthread_cond_wait(&store->writer_wakes, &store->lock);

    const struct record_buffer empty = group->records;
    *group =
        (struct group){store->pending, store->appended, store->stopping, store->compactor_done};
    store->pending = empty;
    store->compactor_done = false;
    const int error = store->error;
    pthread_mutex_unlock(&store->lock);
    return error;
}

static void announce(struct store *store, uint64_t position)
{
    pthread_mutex_lock(&store->lock);
    const bool healthy = store->error == 0;
    if (healthy)
        store->durable = position;
    if (!store->sync_wanted) {
        store->sync_wanted = true;
        pthread_cond_signal(&store->syncer_wakes);
    }
    pthread_mutex_unlock(&store->lock);
    if (healthy && store->options.progressed != NULL)
        store->options.progressed(store->options.context);
}

static int sync_now(struct store *store)
{
    pthread_mutex_lock(&store->log_lock);
    const int result = store_sync_log(store);
    pthread_mutex_unlock(&store->log_lock);
    return result;
}

static void count_records(struct store *store, const struct record_buffer *records)
{
    uint64_t count = 0;
    for (size_t at = 0; at < records->length; count++) {
        const struct span bytes = {records->data + at, record_size(records->data + at)};
        struct record record;
        if (record_decode(&store->decoder, bytes, &record) == NULL)
            gauge_count(&store->gauge, &record, bytes.length);
        at += bytes.length;
    }
    store->records += count;
}

static int commit(struct store *store, struct group *group)
{
    int result = log_file_append(&store->log, &group->records);
    if (result == 0 && store->options.sync == STORE_SYNC_ALWAYS)
        result = sync_now(store);
    if (result < 0)
        return result;
    REACTOR_TRACE("write", "%s: %zu bytes committed", folder_name(store->log.id).text,
                  group->records.length);
    store->disk_bytes += group->records.length;
    account_adjust(-(int64_t)group->records.length);
    announce(store, group->end);

    /* Nobody waits for the bookkeeping, so it comes last. */
    count_records(store, &group->records);
    group->records.length = 0;
    if (group->records.capacity > KEPT_BUFFER_BYTES) {
        free(group->records.data);
        group->records = (struct record_buffer){0};
    }
    return 0;
}

static void join_compactor(struct store *store)
{
    if (store->compacting)
        pthread_join(store->compactor, NULL);
    store->compacting = false;
}

static void *run_writer(void *context)
{
    struct store *store = context;
    reactor_name_thread("store");
    /* Under this policy a thread that wakes does not push a running one aside. Where we share a CPU
     * with a loop, it gets to finish its turn, and the groups are larger. Only speed is at stake.
     */
    (void)pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});

    struct group group = {0};
    int result = 0;
    while (result == 0 && !group.is_last) {
        if (!store->compacting && gauge_wants_compaction(&store->gauge))
            store_start_compaction(store);
        result = take_group(store, &group);
        if (group.compactor_done)
            join_compactor(store);
        if (result == 0 && group.records.length > 0)
            result = commit(store, &group);
    }
    if (result < 0)
        store_fail(store, result);
    join_compactor(store);
    free(group.records.data);
    return NULL;
}

static struct timespec time_after(uint32_t milliseconds)
{
    struct timespec time = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &time); /* cannot fail for this clock */
    const int64_t nanoseconds = time.tv_nsec + (int64_t)milliseconds * 1000000;
    time.tv_sec += nanoseconds / NANOSECONDS_A_SECOND;
    time.tv_nsec = nanoseconds % NANOSECONDS_A_SECOND;
    return time;
}

/* Waits until something has been written and `earliest` has come. False when the store stops. */
static bool await_turn(struct store *store, struct timespec earliest)
{
    pthread_mutex_lock(&store->lock);
    while (!store->sync_wanted && !store->stopping)
        pthread_cond_wait(&store->syncer_wakes, &store->lock);
    int waited = 0;
    while (waited == 0 && !store->stopping)
        waited =
            pthread_cond_clockwait(&store->syncer_wakes, &store->lock, CLOCK_MONOTONIC, &earliest);
    store->sync_wanted = false;
    const bool go_on = !store->stopping && store->error == 0;
    pthread_mutex_unlock(&store->lock);
    return go_on;
}

static void *run_syncer(void *context)
{
    struct store *store = context;
    reactor_name_thread("syncer");

    struct timespec earliest = time_after(store->options.interval_ms);
    while (await_turn(store, earliest)) {
        earliest = time_after(store->options.interval_ms);
        const int result = sync_now(store);
        if (result < 0)
            store_fail(store, result);
    }
    return NULL;
}

int store_start_thread(struct store *store, pthread_t *thread, void *(*run)(void *store))
{
    /* With SIGXFSZ blocked too, a limit on file size is an error like a full disk. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(thread, NULL, run, store);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error != 0)
        reactor_log("store: cannot start a thread: %s", strerror(error));
    return -error;
}

static void ask_to_stop(struct store *store)
{
    pthread_mutex_lock(&store->lock);
    store->stopping = true;
    pthread_cond_signal(&store->writer_wakes);
    pthread_cond_signal(&store->syncer_wakes);
    pthread_mutex_unlock(&store->lock);
}

int store_start_writer(struct store *store)
{
    int result = store_start_thread(store, &store->writer, run_writer);
    if (result < 0 || store->options.sync == STORE_SYNC_ALWAYS)
        return result;
    result = store_start_thread(store, &store->syncer, run_syncer);
    if (result < 0) {
        ask_to_stop(store);
        pthread_join(store->writer, NULL);
    }
    return result;
}

void store_stop_writer(struct store *store)
{
    ask_to_stop(store);
    pthread_join(store->writer, NULL);
    if (store->options.sync == STORE_SYNC_INTERVAL)
        pthread_join(store->syncer, NULL);
}

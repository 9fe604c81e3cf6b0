/* What the store's own files share. Four kinds of thread work on a store:
 *
 *  - the callers, which are the loops, append records to a buffer in memory (append.c);
 *  - the writer takes that buffer as one write batch, writes it and syncs it (writer.c);
 *  - in the interval mode, the syncer does the syncing in the writer's place (syncer.c);
 *  - a compactor is started for each compaction or backup (compaction.c and backup.c).
 *
 * Debug builds assert which of them runs a function, and the order of the two locks. */
#ifndef STORE_INTERNAL_H
#define STORE_INTERNAL_H

#include "base/lock.h"
#include "store/image.h"
#include "store/live_size.h"
#include "store/log_file.h"

#include <assert.h>

enum store_role {
    ROLE_CALLER,
    ROLE_WRITER,
    ROLE_SYNCER,
    ROLE_COMPACTOR,
};

/* Which of those the calling thread is. Each of the store's threads sets it as it starts. */
extern _Thread_local enum store_role store_role;

struct backup {
    void (*done)(void *context, int result);
    void *context;
    char directory[];
};

struct store {
    struct store_options options;
    struct folder folder;

    /* This lock guards the fields below it. The loops take it, so nobody may hold it while waiting
     * for the disk. */
    struct lock lock;
    pthread_cond_t writer_wakes;
    pthread_cond_t syncer_wakes;
    struct record_buffer pending;
    uint64_t urgent_end; /* the position of the latest record that somebody waits for */
    uint64_t log_start;  /* a record may point back only to a record after this position */
    struct backup *requested_backup;
    bool is_backing_up; /* from the request until its completion */
    bool stopping;
    bool compactor_done;
    bool syncer_has_work;
    int error; /* the first failure */

    /* These are written under the lock, and read without it. */
    _Atomic uint64_t appended;
    _Atomic uint64_t durable;

    _Atomic uint64_t disk_bytes;
    _Atomic uint64_t records;
    _Atomic uint64_t syncs;
    _Atomic uint64_t compactions;

    /* A thread holds this lock to sync the log or to replace it. The writer appends without it. */
    struct lock log_lock;
    struct log_file log;

    /* Only the writer touches these. */
    struct live_size live_size;
    struct record_decoder decoder;
    bool compacting;
    uint64_t sync_due_ns;    /* when the lazy records written so far must be synced; 0 if none */
    struct clock_mark clock; /* the mark that it wrote last */

    /* The writer sets these before it starts a compactor, and the compactor reads them. */
    uint64_t compact_through; /* the number of the last closed log */
    struct backup *backup;    /* may be NULL */

    pthread_t writer;
    pthread_t syncer;
    pthread_t compactor;
};

/* ---- append.c: with store->lock held, adds a record to the pending ones and returns
 * its position. */
uint64_t store_add_record(struct store *store, const struct record *record);

/* ---- threads.c */

/* Starts a thread that gets the store as its context. A failure is logged and returned. */
int store_start_thread(struct store *store, pthread_t *thread, void *(*run)(void *store));

/* Makes a condition variable for store_wait. */
void store_init_condition(pthread_cond_t *condition);

/* With store->lock held: waits for a signal, or until reactor_now_ns reaches `deadline_ns`. A
 * deadline of 0 means none. Returns false if the deadline has come. */
bool store_wait(struct store *store, pthread_cond_t *condition, uint64_t deadline_ns);

/* Stops the store for good. Call it after logging the cause. Only the first call counts. */
void store_fail(struct store *store, int error);

/* ---- recovery.c: reads the folder into *image, mends what a crash left, and opens the log. */
int store_recover(struct store *store, struct store_image **image);

/* ---- writer.c and syncer.c: the bodies of their threads, which end once `stopping` is set. The
 * writer first commits all that was appended, unless the store has failed. */
void *store_run_writer(void *context);
void *store_run_syncer(void *context);

/* With log_lock held: syncs what has been written, if anything. */
int store_sync_log(struct store *store);

/* ---- compaction.c. The writer calls this between two batches. It moves on to a new log, and has
 * the older files compacted, and also backed up if `backup` is not NULL. */
void store_start_compaction(struct store *store, struct backup *backup);

/* ---- backup.c */

/* Writes the image, which is the state up to the end of log `number`, as a new data folder. */
int store_write_backup(const struct backup *backup, uint64_t number,
                       const struct store_image *image);

/* Reports the result and frees the backup. Does nothing if `backup` is NULL. */
void store_end_backup(struct store *store, struct backup *backup, int result);

#endif

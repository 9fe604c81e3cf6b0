/* A backup of a running store. It is a compaction that also writes its snapshot into a second
 * folder. The files that a compaction reads are closed and never change, so the backup is the state
 * after some whole record, and the loops go on meanwhile. */
#include "store/internal.h"

#include "reactor/log.h"
#include "reactor/memory.h"
#include "store/snapshot.h"

#include <errno.h>
#include <stdlib.h>

int store_backup(struct store *store, const char *directory,
                 void (*done)(void *context, int result), void *context)
{
    const size_t size = strlen(directory) + 1;
    struct backup *backup = reactor_alloc(sizeof *backup + size);
    *backup = (struct backup){.done = done, .context = context};
    memcpy(backup->directory, directory, size);

    lock_acquire(&store->lock);
    assert(!store->stopping && "the store is being closed");
    const int result = store->is_backing_up ? -EBUSY : store->error;
    if (result == 0) {
        store->is_backing_up = true;
        store->requested_backup = backup;
        pthread_cond_signal(&store->writer_wakes);
    }
    lock_release(&store->lock);
    if (result < 0)
        free(backup);
    return result;
}

static int require_no_store(const struct folder *folder)
{
    struct file_list list;
    const int result = folder_list(folder, &list);
    free(list.files);
    if (result < 0 || list.count == 0)
        return result;
    reactor_log("store: %s already holds a store; give --backup an empty or new folder",
                folder->path);
    return -EEXIST;
}

/* The empty log comes first. A broker refuses a folder that has that log but not the snapshot, so
 * it can never take an unfinished backup for a whole one, or for an empty folder. */
static int write_files(const struct folder *folder, uint64_t number,
                       const struct store_image *image)
{
    struct log_file log;
    uint64_t size;
    int result = log_file_create(&log, folder, number + 1);
    log_file_close(&log);
    if (result == 0)
        result = snapshot_write(folder, number, image, &size);
    if (result < 0) {
        /* The snapshot has left nothing. Without the log too, the folder can be tried again. */
        (void)folder_remove(folder, folder_name(log.id).text);
        return result;
    }
    result = folder_sync(folder);
    return result < 0 ? result : folder_sync_parent(folder);
}

int store_write_backup(const struct backup *backup, uint64_t number,
                       const struct store_image *image)
{
    assert(store_role == ROLE_COMPACTOR && "no other thread may wait for a backup's disk");
    struct folder folder;
    int result = folder_open(&folder, backup->directory, "--backup");
    if (result == 0)
        result = require_no_store(&folder);
    if (result == 0)
        result = folder_remove_drafts(&folder);
    if (result == 0)
        result = write_files(&folder, number, image);
    folder_close(&folder);
    return result;
}

void store_end_backup(struct store *store, struct backup *backup, int result)
{
    if (backup == NULL)
        return;
    lock_acquire(&store->lock);
    store->is_backing_up = false;
    lock_release(&store->lock);
    backup->done(backup->context, result);
    free(backup);
}

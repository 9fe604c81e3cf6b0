/* Compaction asks nothing of the loops. The writer moves on to a new log, after which the older
 * files never change. The compactor's thread reads those as a start would, writes the result as a
 * snapshot, and removes them.
 *
 * The snapshot's rename is the only step that changes what a start would read, and the files
 * describe the same state before and after it. So a crash may come at any point. */
#include "store/internal.h"

#include "reactor/log.h"
#include "store/log_reader.h"
#include "store/snapshot.h"

#include <errno.h>
#include <stdlib.h>

/* Handles the failure of a step that has left the folder as it was. A shortage of space,
 * descriptors or memory may pass, so the store goes on. Any other error stops it. */
static void postpone_or_fail(struct store *store, int error)
{
    switch (-error) {
    case ENOSPC:
    case EDQUOT:
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case EAGAIN:
        reactor_log_at(REACTOR_LOG_WARNING,
                       "store: compaction is put off until more has been written");
        break;
    default:
        store_fail(store, error);
    }
}

/* Lists the files that the writer has finished with. */
static int list_closed(const struct store *store, struct file_list *closed)
{
    const int result = folder_list(&store->folder, closed);
    while (closed->count > closed->first_needed &&
           closed->files[closed->count - 1].number > store->compact_through)
        closed->count--;
    return result;
}

static int read_closed(const struct store *store, const struct file_list *closed,
                       struct log_reader *reader)
{
    const int result = log_reader_read(reader, closed->files + closed->first_needed,
                                       closed->count - closed->first_needed, false);
    if (result == 0 && reader->next_log != store->compact_through + 1)
        return log_reader_report_missing_log(reader);
    return result;
}

static void remove_replaced(struct store *store, const struct file_list *closed)
{
    /* Without this sync, a power cut could keep the removals and lose the rename. */
    int result = folder_sync(&store->folder);
    if (result == 0)
        result = folder_remove_files(&store->folder, closed->files, closed->count);
    if (result == 0)
        store->compactions++;
    else
        store_fail(store, result);
}

static void *run_compactor(void *context)
{
    struct store *store = context;
    store_role = ROLE_COMPACTOR;
    reactor_name_thread("compactor");

    struct file_list closed;
    struct log_reader reader;
    log_reader_init(&reader, &store->folder);
    int result = list_closed(store, &closed);
    if (result == 0)
        result = read_closed(store, &closed, &reader);
    struct store_image *image = log_reader_finish(&reader);

    /* A fault in the backup's folder is the backup's alone, and does not stop the store. */
    if (store->backup != NULL)
        store_end_backup(
            store, store->backup,
            result < 0 ? result : store_write_backup(store->backup, store->compact_through, image));

    uint64_t size = 0;
    if (result == 0)
        result = snapshot_write(&store->folder, store->compact_through, image, &size);
    store_image_free(image);
    if (result == 0) {
        store->disk_bytes += size - reader.total_bytes;
        remove_replaced(store, &closed);
    } else {
        postpone_or_fail(store, result);
    }
    free(closed.files);

    lock_acquire(&store->lock);
    store->compactor_done = true;
    pthread_cond_signal(&store->writer_wakes);
    lock_release(&store->lock);
    return NULL;
}

/* `next` already has its real name, so a start would take it for the newest log. That is why we
 * must go on in it, and why any failure here stops the store. */
static int switch_logs(struct store *store, const struct log_file *next)
{
    int result = folder_sync(&store->folder);
    if (result == 0)
        result = log_file_finish(&store->log, true);
    log_file_close(&store->log);
    store->log = *next;
    store->disk_bytes += LOG_HEADER_BYTES;
    if (result < 0)
        store_fail(store, result);
    return result;
}

static int start_next_log(struct store *store)
{
    /* Only the newest log may end in a torn tail or in zeros, so this one is made whole first. */
    int result = store_sync_log(store);
    if (result == 0)
        result = log_file_trim(&store->log);
    if (result < 0) {
        store_fail(store, result);
        return result;
    }

    struct log_file next;
    const struct file_id id = {store->log.id.number + 1, FILE_LOG};
    result = log_file_draft(&next, &store->folder, id);
    if (result == 0)
        result = log_file_install(&next);
    if (result == 0)
        return switch_logs(store, &next);
    log_file_close(&next);
    postpone_or_fail(store, result);
    return result;
}

void store_start_compaction(struct store *store, struct backup *backup)
{
    assert(store_role == ROLE_WRITER && "the writer appends to the log without a lock");
    live_size_forget_waste(&store->live_size);
    store->compact_through = store->log.id.number;
    store->backup = backup;

    lock_acquire(&store->log_lock);
    int result = start_next_log(store);
    lock_release(&store->log_lock);
    if (result == 0) {
        result = store_start_thread(store, &store->compactor, run_compactor);
        if (result < 0)
            postpone_or_fail(store, result);
    }
    store->compacting = result == 0;
    if (result < 0)
        store_end_backup(store, backup, result);
}

/* Opening a folder, before the store's threads start. We first read everything and change nothing,
 * so that a folder which we refuse stays as it was found. Then we make it ready for writing. */
#include "store/internal.h"

#include "reactor/log.h"
#include "store/log_reader.h"
#include "store/snapshot.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

static int start_log(struct store *store, uint64_t number)
{
    store->disk_bytes += LOG_HEADER_BYTES;
    return log_file_create(&store->log, &store->folder, number);
}

static int start_first_log(struct store *store)
{
    /* We may have just made the folder, and a power cut that lost its name would lose the log. */
    const int result = folder_sync_parent(&store->folder);
    return result < 0 ? result : start_log(store, 1);
}

static int resume_log(struct store *store, const struct log_reader *reader, struct file_id newest)
{
    if (reader->torn_bytes > 0)
        reactor_log_at(
            REACTOR_LOG_WARNING,
            "store: %s/%s has a torn tail: cutting off %zu bytes at offset %zu, which were "
            "not known to be synced",
            store->folder.path, folder_name(newest).text, reader->torn_bytes, reader->sound.length);
    store->disk_bytes = reader->total_bytes;
    return log_file_resume(&store->log, &store->folder, newest, reader->sound,
                           reader->header.synced);
}

/* Replaces all files with a snapshot of what could be read. Until the snapshot has its real name,
 * a start still reads the damaged files. So after a crash the salvage can simply be run again. */
static int salvage(struct store *store, const struct file_list *list,
                   const struct store_image *image)
{
    const uint64_t number = list->files[list->count - 1].number;
    struct file_name originals;
    uint64_t size = 0;
    int result = folder_keep_originals(&store->folder, list, &originals);
    if (result == 0)
        result = start_log(store, number + 1);
    if (result == 0)
        result = snapshot_write(&store->folder, number, image, &size);
    if (result == 0)
        result = folder_sync(&store->folder);
    if (result < 0)
        return result;

    reactor_log_at(
        REACTOR_LOG_WARNING,
        "store: salvaged %zu queues and %zu retained messages; the original files are in %s/%s",
        image->queue_count, image->retained_count, store->folder.path, originals.text);
    store->disk_bytes += size;
    live_size_forget_waste(&store->live_size);
    /* If the newest file was a snapshot, the new one has taken its name. */
    const bool replaced = list->files[list->count - 1].kind == FILE_SNAPSHOT;
    return folder_remove_files(&store->folder, list->files, list->count - replaced);
}

/* A file that was copied or restored may have come with a wider mode. */
static int keep_private(const struct folder *folder, struct file_id id)
{
    const struct file_name name = folder_name(id);
    struct stat status;
    if (fstatat(folder->fd, name.text, &status, 0) < 0)
        return folder_complain(folder, "inspect", name.text);
    if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0 &&
        fchmodat(folder->fd, name.text, S_IRUSR | S_IWUSR, 0) < 0)
        return folder_complain(folder, "change the mode of", name.text);
    return 0;
}

static int tidy(const struct folder *folder, const struct file_list *list)
{
    /* The last run may have died between a rename and the sync that makes it last. */
    int result = folder_sync(folder);
    if (result == 0)
        result = folder_remove_drafts(folder);
    for (size_t i = 0; i < list->count && result == 0; i++)
        result = keep_private(folder, list->files[i]);
    return result;
}

static int make_ready(struct store *store, const struct file_list *list,
                      const struct log_reader *reader, const struct store_image *image)
{
    int result = tidy(&store->folder, list);
    if (result < 0)
        return result;
    if (list->count == 0)
        return start_first_log(store);
    if (reader->damage_count > 0)
        return salvage(store, list, image);
    result = folder_remove_files(&store->folder, list->files, list->first_needed);
    return result < 0 ? result : resume_log(store, reader, list->files[list->count - 1]);
}

static int read_all(struct log_reader *reader, const struct file_list *list)
{
    if (list->count == 0)
        return 0;
    const int result = log_reader_read(reader, list->files + list->first_needed,
                                       list->count - list->first_needed, true);
    /* A closed log and a snapshot are always followed by a log, so the loss of that one shows. */
    const bool more_was_written =
        reader->header.closed || list->files[list->count - 1].kind == FILE_SNAPSHOT;
    return result == 0 && more_was_written ? log_reader_report_missing_log(reader) : result;
}

int store_recover(struct store *store, struct store_image **image)
{
    struct file_list list;
    int result = folder_list(&store->folder, &list);
    struct log_reader reader;
    log_reader_init(&reader, &store->folder);
    reader.live_size = &store->live_size;
    reader.salvage = store->options.salvage;
    if (result == 0)
        result = read_all(&reader, &list);
    *image = log_reader_finish(&reader);
    if (result == 0)
        result = make_ready(store, &list, &reader, *image);
    free(list.files);
    return result;
}

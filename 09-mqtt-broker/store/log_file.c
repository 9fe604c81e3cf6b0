/* The header's bytes, and every write and sync of a file. */
#include "store/log_file.h"

#include "store/checksum.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    VERSION_AT = 8,
    CLOSED_AT = 12,
    SYNCED_AT = 16,
    CHECKSUM_AT = 24,
    WRITE_AHEAD_BYTES = 256 << 10,
    WRITE_AHEAD_FROM = 64 << 10, /* a log that is shorter than this may never grow much */
};

static const uint8_t magic[VERSION_AT] = {'n', 'i', 'n', 'e', 's', 't', 'e', 'p'};

static uint32_t header_checksum(const uint8_t *header, uint64_t file_number)
{
    uint8_t number[8];
    little_store64(number, file_number);
    return checksum_add(checksum_add(0, (struct span){number, sizeof number}),
                        (struct span){header, CHECKSUM_AT});
}

const char *log_header_decode(struct span file, uint64_t file_number, struct log_header *header)
{
    *header = (struct log_header){0};
    if (file.length < CLOSED_AT || !span_starts_with(file, (struct span){magic, sizeof magic}))
        return "the file does not start with the store's header";
    header->version = little_load32(file.data + VERSION_AT);
    if (file.length < LOG_HEADER_BYTES ||
        little_load32(file.data + CHECKSUM_AT) != header_checksum(file.data, file_number))
        return "the header fails its checksum";
    header->closed = little_load32(file.data + CLOSED_AT) != 0;
    header->synced = little_load64(file.data + SYNCED_AT);
    return header->synced < LOG_HEADER_BYTES ? "the header's synced length is too short" : NULL;
}

static int complain(const struct log_file *file, const char *action)
{
    const int error = errno;
    const struct file_name name = folder_name(file->id);
    errno = error;
    return folder_complain(file->folder, action,
                           file->is_draft ? folder_draft_name(file->id.kind) : name.text);
}

static int write_at(const struct log_file *file, struct span bytes, uint64_t offset)
{
    while (bytes.length > 0) {
        const ssize_t count = pwrite(file->fd, bytes.data, bytes.length, (off_t)offset);
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            return complain(file, "write");
        bytes = span_after(bytes, (size_t)count);
        offset += (uint64_t)count;
    }
    return 0;
}

/* The header lies within one sector, which a disk writes whole or not at all. */
static int write_header(const struct log_file *file, bool closed)
{
    uint8_t header[LOG_HEADER_BYTES];
    memcpy(header, magic, sizeof magic);
    little_store32(header + VERSION_AT, LOG_FORMAT_VERSION);
    little_store32(header + CLOSED_AT, closed);
    little_store64(header + SYNCED_AT, file->synced);
    little_store32(header + CHECKSUM_AT, header_checksum(header, file->id.number));
    return write_at(file, (struct span){header, sizeof header}, 0);
}

/* When a sync fails, Linux may mark the unwritten pages clean. A second try would then succeed
 * without writing them, so there is none. */
static int sync_data(struct log_file *file)
{
    if (file->sync_error == 0 && fdatasync(file->fd) < 0)
        file->sync_error = complain(file, "sync");
    return file->sync_error;
}

int log_file_draft(struct log_file *file, const struct folder *folder, struct file_id id)
{
    *file =
        (struct log_file){.folder = folder, .id = id, .is_draft = true, .length = LOG_HEADER_BYTES};
    file->fd = openat(folder->fd, folder_draft_name(id.kind),
                      O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return file->fd < 0 ? complain(file, "create") : 0;
}

int log_file_install(struct log_file *file)
{
    /* Nobody reads a draft, so its header may call it synced a moment before it is. */
    file->synced = file->length;
    const int result = log_file_finish(file, file->id.kind == FILE_SNAPSHOT);
    if (result < 0)
        return result;
    if (renameat(file->folder->fd, folder_draft_name(file->id.kind), file->folder->fd,
                 folder_name(file->id).text) < 0)
        return complain(file, "rename");
    file->is_draft = false;
    return 0;
}

int log_file_create(struct log_file *file, const struct folder *folder, uint64_t number)
{
    int result = log_file_draft(file, folder, (struct file_id){number, FILE_LOG});
    if (result == 0)
        result = log_file_install(file);
    return result < 0 ? result : folder_sync(folder);
}

int log_file_resume(struct log_file *file, const struct folder *folder, struct file_id id,
                    struct span sound, uint64_t synced)
{
    *file = (struct log_file){.folder = folder, .id = id, .length = sound.length};
    file->fd = openat(folder->fd, folder_name(id).text, O_WRONLY | O_CLOEXEC);
    if (file->fd < 0)
        return complain(file, "open");
    if (ftruncate(file->fd, (off_t)sound.length) < 0)
        return complain(file, "truncate");

    /* If the last run ended in a failed sync, what we read past `synced` may exist only in the page
     * cache, and be marked there as clean. Writing it again makes our sync cover it. */
    int result = write_at(file, span_after(sound, (size_t)synced), synced);
    if (result == 0)
        result = log_file_sync(file);
    /* The header may have had an older version. It must name ours before any record of ours is on
     * the disk, so that an older broker says "newer format" and not "damaged". */
    return result < 0 ? result : sync_data(file);
}

/* When a file has grown, a sync must also commit its new length and blocks to the file system's
 * journal. When only existing blocks have changed, it writes just those. So we let the file grow
 * in large steps, and the syncs in between are cheaper. fallocate would not do, since the first
 * write to a block that it has reserved still goes through the journal. */
void log_file_write_ahead(struct log_file *file, size_t count)
{
    /* It is not const, so that it takes no room in the program's file. */
    static uint8_t zeros[WRITE_AHEAD_BYTES];
    const uint64_t end = file->length + count;
    if (end <= file->zeros_end || file->length < WRITE_AHEAD_FROM ||
        count > WRITE_AHEAD_BYTES / 2 || file->cannot_write_ahead)
        return;
    file->zeros_end = end + sizeof zeros;
    file->cannot_write_ahead = write_at(file, (struct span){zeros, sizeof zeros}, end) < 0;
}

int log_file_trim(struct log_file *file)
{
    if (file->zeros_end <= file->length)
        return 0;
    file->zeros_end = 0;
    if (ftruncate(file->fd, (off_t)file->length) < 0)
        return complain(file, "truncate");
    return sync_data(file);
}

int log_file_append(struct log_file *file, struct record_buffer *records)
{
    record_seal(records, file->id.number, file->length);
    const int result = write_at(file, (struct span){records->data, records->length}, file->length);
    if (result == 0)
        file->length += records->length;
    return result;
}

int log_file_sync(struct log_file *file)
{
    const uint64_t length = file->length;
    if (length == file->synced || sync_data(file) < 0)
        return file->sync_error;

    /* The header is written after the sync, so what it says is true whenever it reaches the disk.
     * We leave that to the next sync, and so a commit costs one sync and not two. */
    file->synced = length;
    return write_header(file, false);
}

int log_file_finish(struct log_file *file, bool closed)
{
    const int result = write_header(file, closed);
    return result < 0 ? result : sync_data(file);
}

void log_file_close(struct log_file *file)
{
    if (file->fd < 0)
        return;
    /* An error from close does not matter, since all that we rely on has been synced. */
    close(file->fd);
    file->fd = -1;
    if (file->is_draft)
        (void)folder_remove(file->folder, folder_draft_name(file->id.kind));
}

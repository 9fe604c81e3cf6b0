/* A log or a snapshot that is being written: a header, and then records. A record is never
 * overwritten. The header says how far the file has been synced. A reader needs that to tell damage
 * from a torn tail, which is the unsynced end of a log that a crash has left incomplete.
 *
 * One thread may append while another syncs. A function that fails has logged why, and returns a
 * negative errno. */
#ifndef STORE_LOG_FILE_H
#define STORE_LOG_FILE_H

#include "store/folder.h"
#include "store/record.h"

#include <stdatomic.h>

enum {
    LOG_FORMAT_VERSION = 2,
    LOG_HEADER_BYTES = 28,
};

struct log_header {
    uint32_t version;
    bool closed; /* the next log exists */
    uint64_t synced;
};

struct log_file {
    const struct folder *folder;
    struct file_id id;
    int fd; /* -1: not open */
    bool is_draft;
    _Atomic uint64_t length; /* where the records end */
    uint64_t zeros_end;      /* how far log_file_write_ahead has tried to write, or 0 */
    bool cannot_write_ahead;
    uint64_t synced;
    int sync_error;
};

/* Returns NULL, or what is wrong with the file's header. Sets header->version even then, provided
 * that the file starts as one of ours does. */
const char *log_header_decode(struct span file, uint64_t file_number, struct log_header *header);

/* Starts a file under its draft name. Call log_file_close even after a failure. */
int log_file_draft(struct log_file *file, const struct folder *folder, struct file_id id);

/* Syncs a draft and gives it its real name. The caller must then sync the folder. */
int log_file_install(struct log_file *file);

/* Makes an empty log in those two steps, and syncs the folder. Call log_file_close in any case. */
int log_file_create(struct log_file *file, const struct folder *folder, uint64_t number);

/* Opens the newest log to go on with it. `sound` is the part that was read as whole records, and
 * `synced` comes from its header. Cuts off what follows, and syncs what is kept. */
int log_file_resume(struct log_file *file, const struct folder *folder, struct file_id id,
                    struct span sound, uint64_t synced);

/* Call it before appending `count` bytes. It may fill the space ahead of the records with zeros,
 * which makes later syncs faster. If that fails, the log goes on without. */
void log_file_write_ahead(struct log_file *file, size_t count);

/* Cuts those zeros off, and syncs the file's new length. */
int log_file_trim(struct log_file *file);

/* Fills in the records' checksums, and writes them. */
int log_file_append(struct log_file *file, struct record_buffer *records);

/* Syncs what has been appended, if anything, and notes that in the header. Once a sync has failed,
 * this only returns that error. */
int log_file_sync(struct log_file *file);

/* Call it after the last log_file_sync. It notes in the header whether another log follows, and
 * syncs the header. */
int log_file_finish(struct log_file *file, bool closed);

/* Removes the file too, if it is still a draft. */
void log_file_close(struct log_file *file);

#endif

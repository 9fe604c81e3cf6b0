/* Reads a snapshot and the logs after it into an image, and changes nothing on the disk. Runs on
 * the main thread at start, and on the compactor's. A function that fails has logged why, and
 * returns a negative errno: -EBADMSG for damage, -EPROTONOSUPPORT for a newer format. */
#ifndef STORE_LOG_READER_H
#define STORE_LOG_READER_H

#include "store/live_size.h"
#include "store/log_file.h"
#include "store/replay_state.h"

struct log_reader {
    const struct folder *folder;
    struct live_size *live_size; /* if set, it is shown every record */
    bool salvage;                /* if set, damage is logged and passed over */

    uint64_t damage_count;
    uint64_t total_bytes;
    uint64_t next_log; /* the number that the next log should have */

    /* About the file that was read last. */
    struct log_header header;
    struct span sound; /* all of it up to the end of its last whole record */
    size_t torn_bytes; /* what follows that, or 0 if it is only zeros that were written ahead */

    struct replay_state state;
    struct record_decoder decoder;
    struct span *mappings;
    size_t mapping_count;
};

void log_reader_init(struct log_reader *reader, const struct folder *folder);

/* Reads the files, oldest first. If `ends_open`, the last may have a torn tail. */
int log_reader_read(struct log_reader *reader, const struct file_id *files, size_t count,
                    bool ends_open);

/* Reads one file whose bytes are at hand. They must outlast the image. */
int log_reader_scan(struct log_reader *reader, struct file_id id, struct span bytes, bool is_open);

/* Reports the log that should have come next as missing. */
int log_reader_report_missing_log(struct log_reader *reader);

/* Ends the reader, also after a failure, and gives what it has read. */
struct store_image *log_reader_finish(struct log_reader *reader);

#endif

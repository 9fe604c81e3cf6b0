/* Finds which files of a broker's data folder a message has reached, with no knowledge of their
 * names or form. The recorder cannot tell, since it sees no write through stdio or a mapping. */
#ifndef MARKER_DATA_FOLDER_H
#define MARKER_DATA_FOLDER_H

#include <stdbool.h>
#include <stdint.h>

/* A list of files, as they were at one moment. */
struct data_file {
    uint64_t inode, size, hash;
    uint64_t earlier_size; /* set by data_folder_changes */
    bool has_payload;
    struct data_file *next;
};

/* Reads every file under the folder, and notes which of them hold this text. */
const struct data_file *data_folder_read(const char *folder, const char *payload);

/* Returns the file with this inode from the list that begins at `file`, or NULL. */
const struct data_file *data_folder_find(const struct data_file *file, uint64_t inode);

/* The files that are new or different in `after`. If some of them hold the payload, it returns only
 * those. If none does, the broker may have encoded it, so any of them may be the log. */
const struct data_file *data_folder_changes(const struct data_file *before,
                                            const struct data_file *after);

#endif

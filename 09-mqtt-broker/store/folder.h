/* The data folder: its lock, and the names of its files. Logs are numbered from 1. Snapshot N
 * replaces log N and every file with a lower number. Any thread may use an open folder.
 * A function that fails has logged why, and returns a negative errno. */
#ifndef STORE_FOLDER_H
#define STORE_FOLDER_H

#include "base/span.h"

struct folder {
    char *path;
    int fd; /* holds the lock */
};

enum file_kind {
    FILE_LOG,
    FILE_SNAPSHOT,
};

struct file_id {
    uint64_t number;
    enum file_kind kind;
};

struct file_name {
    char text[32];
};

/* Our files, oldest first. Those before `first_needed` are left over from a compaction. */
struct file_list {
    struct file_id *files; /* the caller frees it, also after a failure */
    size_t count;
    size_t first_needed;
};

struct file_name folder_name(struct file_id id);
const char *folder_draft_name(enum file_kind kind); /* what a file is called until it is whole */

/* Logs "cannot ACTION PATH/NAME" with errno's text, and returns -errno. */
int folder_complain(const struct folder *folder, const char *action, const char *name);

/* Creates the folder if need be, and locks it. A failure's log line names `flag` as the setting to
 * change. Call folder_close even after a failure. */
int folder_open(struct folder *folder, const char *path, const char *flag);
void folder_close(struct folder *folder);

/* Makes the folder's creations, renames and removals safe from a power cut. */
int folder_sync(const struct folder *folder);

/* Makes the folder's own name safe from a power cut. */
int folder_sync_parent(const struct folder *folder);

int folder_list(const struct folder *folder, struct file_list *list);
int folder_remove(const struct folder *folder, const char *name); /* which need not exist */
int folder_remove_files(const struct folder *folder, const struct file_id *files, size_t count);
int folder_remove_drafts(const struct folder *folder);

/* Maps a whole file for reading. An empty one gives an empty span and no mapping. */
int folder_map(const struct folder *folder, struct file_id id, struct span *bytes);

/* Hard-links the listed files into a new subfolder, and tells what that subfolder is called. */
int folder_keep_originals(const struct folder *folder, const struct file_list *list,
                          struct file_name *subfolder);

#endif

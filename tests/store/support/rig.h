/* A store in the test's own process, with its log lines caught. */
#ifndef SUPPORT_RIG_H
#define SUPPORT_RIG_H

#include "support/disk.h"
#include "support/files.h"
#include "support/flat_image.h"

struct rig {
    const char *folder;
    struct store *store;
    struct flat_image *image;
    _Atomic unsigned failures;
    _Atomic int backup_result;  /* 1 while a backup is under way */
    _Atomic uint64_t announced; /* store_durable at the latest `progressed` */
};

/* Returns what store_open does. The directory and the callbacks are filled in here. */
int rig_try_open(struct rig *rig, const char *folder, struct store_options options);

struct rig *rig_open_with(const char *folder, struct store_options options);
struct rig *rig_open(const char *folder);

/* Returns what store_close does. */
int rig_close(struct rig *rig);

/* Closes it, which must work, and opens the folder again. */
void rig_reopen(struct rig *rig);

/* Has all that was appended synced, and waits until that is announced. False if the store fails. */
bool rig_commit(struct rig *rig);

/* Appends enough dead bytes to call for a compaction of a small store. */
void rig_waste(struct rig *rig);

/* The same, and waits until the compaction is over. */
void rig_compact(struct rig *rig);

/* The first returns what store_backup does. The others wait for the backup's own result. */
int rig_start_backup(struct rig *rig, const char *folder);
int rig_await_backup(struct rig *rig);
int rig_backup(struct rig *rig, const char *folder);

/* Makes the queue with this key, and puts an entry in it. */
void rig_add_queue(struct rig *rig, uint64_t key);
uint64_t rig_enqueue(struct rig *rig, uint64_t key, uint64_t number, struct span payload);

/* The payloads of the image's first queue, each followed by a space. */
const char *rig_payloads(const struct rig *rig);

/* Whether the store has logged this text since it was last opened, and all that it has logged. */
bool rig_logged(const char *text);
const char *rig_log(void);

#endif

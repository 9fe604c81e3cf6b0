/* A simulated disk under one data folder: it can be slow, fail, and lose power. */
#ifndef SUPPORT_DISK_H
#define SUPPORT_DISK_H

#include "disk_shim.h"
#include "harness/harness.h"

/* The percentage of the unsynced sectors, renames and removals that a crash loses. */
enum disk_loss {
    LOSE_NOTHING = 0, /* kill -9 */
    LOSE_A_LITTLE = 5,
    LOSE_HALF = 50,
    LOSE_ALL = 100,
};

/* A test has one disk. This forgets its past and its settings, puts it under `folder`, and takes
 * what is there now as synced. Stores in this process use it from here on. */
struct disk *disk_under(const char *folder);

/* Starts the broker on the disk. */
struct process *disk_start_broker(const char *const *flags);

/* Waits until a sync is stuck behind holds_syncs. */
void disk_await_held_sync(const struct disk *disk);

/* Makes a new folder with what a crash might have left, had it come after `event_count` events. */
const char *disk_after_crash(const struct disk *disk, size_t event_count, enum disk_loss loss,
                             struct random *random);

enum disk_loss disk_draw_loss(struct random *random);

#endif

/* The test's side of the simulated disk. */
#include "support/disk.h"

#include "harness/shim.h"
#include "support/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct shim shim;

static void add_event(struct disk *disk, enum disk_action action, const char *name,
                      struct file_bytes bytes)
{
    struct disk_event *event = &disk->events[disk->event_count];
    *event = (struct disk_event){
        .action = action,
        .offset = action == DISK_SYNC ? disk->event_count : 0,
        .length = bytes.length,
        .bytes_at = disk->byte_count,
    };
    snprintf(event->name, sizeof event->name, "%s", name);
    if (bytes.length > 0)
        memcpy(disk->bytes + disk->byte_count, bytes.data, bytes.length);
    disk->byte_count += bytes.length;
    disk->event_count++;
}

struct disk *disk_under(const char *folder)
{
    if (shim.memory == NULL)
        shim = shim_open("build/disk_shim.so", DISK_VARIABLE, sizeof(struct disk));
    struct disk *disk = shim.memory;
    memset(disk, 0, offsetof(struct disk, events));
    harness_must(realpath(folder, disk->folder) == NULL ? -1 : 0, "realpath");

    for (const char *const *name = files_list(folder); *name != NULL; name++) {
        const struct file_bytes bytes = files_read(folder, *name);
        add_event(disk, DISK_WRITE, *name, bytes);
        add_event(disk, DISK_SYNC, *name, (struct file_bytes){0});
        scratch_free(bytes.data);
    }
    add_event(disk, DISK_SYNC, "", (struct file_bytes){0});
    disk_shim_disk = disk;
    return disk;
}

struct process *disk_start_broker(const char *const *flags)
{
    shim_enable(&shim);
    struct process *broker =
        stage_start(9, process_join_words(WORDS("--data-dir", disk_shim_disk->folder), flags));
    shim_disable(&shim);
    return broker;
}

void disk_await_held_sync(const struct disk *disk)
{
    for (struct deadline deadline = deadline_start(); disk->held_syncs == 0;)
        deadline_pause(deadline, "a sync to begin");
}

enum disk_loss disk_draw_loss(struct random *random)
{
    static const enum disk_loss losses[] = {LOSE_A_LITTLE, LOSE_HALF, LOSE_ALL};
    return losses[random_below(random, sizeof losses / sizeof losses[0])];
}

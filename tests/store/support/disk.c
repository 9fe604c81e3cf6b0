/* The test's side of the simulated disk. */
#include "support/disk.h"

#include "support/files.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *shared_path;

static struct disk *map_disk(void)
{
    shared_path = scratch_file("");
    const int fd = (int)harness_must(open(shared_path, O_RDWR | O_CLOEXEC), "open");
    harness_must(ftruncate(fd, sizeof(struct disk)), "ftruncate");
    struct disk *disk = mmap(NULL, sizeof *disk, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    harness_must(disk == MAP_FAILED ? -1 : 0, "mmap");
    close(fd);
    return disk;
}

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
    struct disk *disk = disk_shim_disk != NULL ? disk_shim_disk : map_disk();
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
    /* ASan would otherwise insist on being the first library. */
    const char *asan = getenv("ASAN_OPTIONS");
    const char *preloaded = getenv("LD_PRELOAD"); /* such as the fake clock */
    const char *const *words = WORDS(
        scratch_printf("LD_PRELOAD=build/disk_shim.so:%s", preloaded != NULL ? preloaded : ""),
        scratch_printf("%s=%s", DISK_VARIABLE, shared_path),
        scratch_printf("ASAN_OPTIONS=verify_asan_link_order=0:%s", asan != NULL ? asan : ""),
        stage_server_path(9), "--port", "0", "--data-dir", disk_shim_disk->folder);
    struct process *broker = process_start("env", process_join_words(words, flags), NULL);
    broker->port = process_await_port(broker, 0);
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

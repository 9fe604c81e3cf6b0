/* Replays a disk's events as a power cut might have left them. What a sync covered is kept. Of the
 * rest, each sector of each write, each truncation, and each change of a name is kept or lost by
 * itself, in no order. A write that a failed sync covered is never saved by a later one. */
#include "support/disk.h"

#include "support/files.h"

#include <string.h>

enum {
    SECTOR_BYTES = 512,
    MOST_FILES = 256,
};

struct file {
    const char *live_name;  /* as the running program saw it, or NULL */
    const char *saved_name; /* as the disk has it, or NULL */
    size_t synced_before;   /* the events before this one are on the disk */
    size_t extent;
    struct file_bytes saved;
};

struct step {
    struct file *file; /* NULL for the folder */
    bool creates;
    bool bytes_are_safe;
};

struct crash {
    const struct disk *disk;
    enum disk_loss loss;
    struct random *random;
    struct step *steps;
    size_t names_safe_before;
    struct file files[MOST_FILES];
    size_t file_count;
};

static struct file *find_live(struct crash *crash, const char *name)
{
    for (size_t i = 0; i < crash->file_count; i++) {
        if (crash->files[i].live_name != NULL && strcmp(crash->files[i].live_name, name) == 0)
            return &crash->files[i];
    }
    return NULL;
}

static void identify(struct crash *crash, struct step *step, const char *name)
{
    step->file = find_live(crash, name);
    if (step->file != NULL)
        return;
    if (crash->file_count == MOST_FILES)
        harness_fail("the simulated disk has too many files");
    step->file = &crash->files[crash->file_count++];
    step->file->live_name = name;
    step->creates = true;
}

static void apply_sync(struct crash *crash, struct file *file, const struct disk_event *sync)
{
    for (; file->synced_before < sync->offset; file->synced_before++) {
        struct step *step = &crash->steps[file->synced_before];
        if (step->file == file)
            step->bytes_are_safe = sync->action == DISK_SYNC;
    }
}

/* The first pass: which file each event is about, and whether a sync covered it. */
static void follow(struct crash *crash, size_t index)
{
    const struct disk_event *event = &crash->disk->events[index];
    if (event->name[0] == '\0') {
        if (event->action == DISK_SYNC && event->offset > crash->names_safe_before)
            crash->names_safe_before = event->offset;
        return;
    }
    identify(crash, &crash->steps[index], event->name);
    struct file *file = crash->steps[index].file;
    if (event->action == DISK_SYNC || event->action == DISK_FAILED_SYNC)
        apply_sync(crash, file, event);
    else if (event->offset + event->length > file->extent)
        file->extent = event->offset + event->length;

    struct file *replaced = event->action == DISK_RENAME ? find_live(crash, event->new_name) : NULL;
    if (replaced != NULL)
        replaced->live_name = NULL;
    if (event->action == DISK_RENAME || event->action == DISK_REMOVE)
        file->live_name = event->action == DISK_RENAME ? event->new_name : NULL;
}

static bool survives(struct crash *crash, bool is_safe)
{
    return is_safe || random_below(crash->random, 100) >= crash->loss;
}

static void save_sectors(struct crash *crash, const struct disk_event *write, struct step step)
{
    struct file_bytes *saved = &step.file->saved;
    const size_t end = write->offset + write->length;
    for (size_t at = write->offset, next; at < end; at = next) {
        next = (at / SECTOR_BYTES + 1) * SECTOR_BYTES;
        next = next < end ? next : end;
        if (!survives(crash, step.bytes_are_safe))
            continue;
        memcpy(saved->data + at, crash->disk->bytes + write->bytes_at + (at - write->offset),
               next - at);
        saved->length = next > saved->length ? next : saved->length;
    }
}

static void save_name(struct crash *crash, struct file *file, const char *name, size_t index)
{
    if (!survives(crash, index < crash->names_safe_before))
        return;
    for (size_t i = 0; i < crash->file_count && name != NULL; i++) {
        if (crash->files[i].saved_name != NULL && strcmp(crash->files[i].saved_name, name) == 0)
            crash->files[i].saved_name = NULL;
    }
    file->saved_name = name;
}

/* The second pass: what reaches the disk. */
static void save(struct crash *crash, size_t index)
{
    const struct disk_event *event = &crash->disk->events[index];
    const struct step step = crash->steps[index];
    if (step.file == NULL)
        return;
    if (step.creates) {
        step.file->saved.data = scratch_allocate(step.file->extent);
        save_name(crash, step.file, event->name, index);
    }
    if (event->action == DISK_WRITE)
        save_sectors(crash, event, step);
    if (event->action == DISK_RENAME || event->action == DISK_REMOVE)
        save_name(crash, step.file, event->action == DISK_RENAME ? event->new_name : NULL, index);
    if (event->action == DISK_TRUNCATE && survives(crash, step.bytes_are_safe)) {
        memset(step.file->saved.data + event->offset, 0, step.file->extent - event->offset);
        step.file->saved.length = event->offset;
    }
}

const char *disk_after_crash(const struct disk *disk, size_t event_count, enum disk_loss loss,
                             struct random *random)
{
    struct crash crash = {.disk = disk, .loss = loss, .random = random};
    crash.steps = scratch_allocate(event_count * sizeof *crash.steps);
    for (size_t i = 0; i < event_count; i++)
        follow(&crash, i);
    for (size_t i = 0; i < event_count; i++)
        save(&crash, i);

    const char *folder = scratch_folder();
    for (size_t i = 0; i < crash.file_count; i++) {
        if (crash.files[i].saved_name != NULL)
            files_write(folder, crash.files[i].saved_name, crash.files[i].saved);
        scratch_free(crash.files[i].saved.data);
    }
    scratch_free(crash.steps);
    return folder;
}

/* What a test shares with disk_shim.c, which may be in another process: a file that both map. The
 * test steers the simulated disk through it, and the shim records there all that the disk was asked
 * to do in one folder. */
#ifndef SUPPORT_DISK_SHIM_H
#define SUPPORT_DISK_SHIM_H

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DISK_VARIABLE "NINESTEP_DISK"

enum {
    DISK_MOST_EVENTS = 1 << 16,
    DISK_MOST_BYTES = 128 << 20,
    DISK_NAME_BYTES = 32,
};

enum disk_action {
    DISK_WRITE,
    DISK_TRUNCATE,
    DISK_SYNC,
    DISK_FAILED_SYNC,
    DISK_RENAME,
    DISK_REMOVE,
};

struct disk_event {
    enum disk_action action;
    char name[DISK_NAME_BYTES]; /* empty for the folder itself */
    char new_name[DISK_NAME_BYTES];
    size_t
        offset; /* of a write or a truncation; for a sync, the events that came before it began */
    size_t length;
    size_t bytes_at;
};

struct disk {
    char folder[PATH_MAX];

    _Atomic unsigned sync_microseconds;
    _Atomic bool holds_syncs;        /* they wait until this is cleared */
    _Atomic bool ignores_file_syncs; /* as if the call were not in the code */
    _Atomic bool ignores_folder_syncs;
    _Atomic int sync_error;         /* the next sync fails with this */
    _Atomic int outside_sync_error; /* every sync outside the folder fails with this */
    _Atomic size_t failing_call;    /* this call fails, counted from 1; a write, halfway */

    _Atomic size_t calls;
    _Atomic size_t held_syncs;
    _Atomic size_t event_count;
    size_t byte_count;
    struct disk_event events[DISK_MOST_EVENTS];
    uint8_t bytes[DISK_MOST_BYTES];
};

/* The disk that this process writes to, or NULL for the real one. */
extern struct disk *disk_shim_disk;

#endif

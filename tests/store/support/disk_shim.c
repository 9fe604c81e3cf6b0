/* Stands between the store and the kernel, by defining the C library's own names. It is linked into
 * the test runner, and preloaded into the broker. Calls outside the disk's folder pass through.
 * Inside it a sync is only recorded: what survives is for power_cut.c to say. */
#include "support/disk_shim.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

struct disk *disk_shim_disk;

/* Makes a call and its event one step, so that the events have the calls' order. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((constructor)) static void attach(void)
{
    const char *path = getenv(DISK_VARIABLE);
    if (path == NULL)
        return;
    const int fd = open(path, O_RDWR | O_CLOEXEC);
    disk_shim_disk = mmap(NULL, sizeof(struct disk), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (disk_shim_disk == MAP_FAILED)
        abort();
    close(fd);
}

/* Whether the descriptor is the disk's folder or a file in it. If so, sets the event's name. */
static bool is_watched(int fd, struct disk_event *event)
{
    if (disk_shim_disk == NULL)
        return false;
    char link[32];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    const size_t length = strlen(disk_shim_disk->folder);
    if (readlink(link, path, sizeof path - 1) < 0 ||
        strncmp(path, disk_shim_disk->folder, length) != 0)
        return false;
    snprintf(event->name, sizeof event->name, "%.31s", path + length + (path[length] == '/'));
    return true;
}

/* Counts the call, and says whether it is the one to fail. */
static bool begin(void)
{
    pthread_mutex_lock(&lock);
    return ++disk_shim_disk->calls == disk_shim_disk->failing_call;
}

static void record(struct disk_event event, const void *bytes)
{
    struct disk *disk = disk_shim_disk;
    if (disk->event_count == DISK_MOST_EVENTS ||
        event.length > DISK_MOST_BYTES - disk->byte_count) {
        fputs("the simulated disk has no room for more events\n", stderr);
        abort();
    }
    event.bytes_at = disk->byte_count;
    if (bytes != NULL)
        memcpy(disk->bytes + event.bytes_at, bytes, event.length);
    disk->byte_count += event.length;
    disk->events[disk->event_count] = event;
    disk->event_count++;
}

/* Records the event if the call has worked. */
static int end(long result, struct disk_event event)
{
    const int error = errno;
    if (result >= 0)
        record(event, NULL);
    pthread_mutex_unlock(&lock);
    errno = error;
    return (int)result;
}

static long fail_with(int error)
{
    errno = error;
    return -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */

ssize_t pwrite(int fd, const void *bytes, size_t length, off_t offset)
{
    struct disk_event event = {.action = DISK_WRITE, .offset = (size_t)offset};
    if (!is_watched(fd, &event))
        return syscall(SYS_pwrite64, fd, bytes, length, offset);

    /* What fits in a sector is written whole or not at all. */
    const bool fails = begin();
    const size_t fitting = length > 512 ? length / 2 : 0;
    const long written = syscall(SYS_pwrite64, fd, bytes, fails ? fitting : length, offset);
    const int error = fails ? ENOSPC : errno;
    event.length = written > 0 ? (size_t)written : 0;
    record(event, bytes);
    pthread_mutex_unlock(&lock);
    return fails || written < 0 ? fail_with(error) : written;
}

int ftruncate(int fd, off_t length)
{
    struct disk_event event = {.action = DISK_TRUNCATE, .offset = (size_t)length};
    if (!is_watched(fd, &event))
        return (int)syscall(SYS_ftruncate, fd, length);
    return end(begin() ? fail_with(EIO) : syscall(SYS_ftruncate, fd, length), event);
}

static void take_time(struct disk *disk)
{
    disk->held_syncs++;
    while (disk->holds_syncs)
        usleep(200);
    disk->held_syncs--;
    if (disk->sync_microseconds > 0)
        usleep(disk->sync_microseconds);
}

static int sync_any(int fd, long call)
{
    struct disk *disk = disk_shim_disk;
    struct disk_event event = {.action = DISK_SYNC};
    if (!is_watched(fd, &event)) {
        const int error = disk != NULL ? disk->outside_sync_error : 0;
        return (int)(error != 0 ? fail_with(error) : syscall(call, fd));
    }
    if (event.name[0] == '\0' ? disk->ignores_folder_syncs : disk->ignores_file_syncs)
        return 0;

    event.offset = disk->event_count;
    take_time(disk);
    const int error = begin() ? EIO : atomic_exchange(&disk->sync_error, 0);
    if (error != 0)
        event.action = DISK_FAILED_SYNC;
    end(0, event);
    return error != 0 ? (int)fail_with(error) : 0;
}

int fdatasync(int fd)
{
    return sync_any(fd, SYS_fdatasync);
}

int fsync(int fd)
{
    return sync_any(fd, SYS_fsync);
}

int renameat(int folder, const char *name, int new_folder, const char *new_name)
{
    struct disk_event event = {.action = DISK_RENAME};
    if (!is_watched(folder, &event))
        return (int)syscall(SYS_renameat2, folder, name, new_folder, new_name, 0);
    snprintf(event.name, sizeof event.name, "%s", name);
    snprintf(event.new_name, sizeof event.new_name, "%s", new_name);
    return end(begin() ? fail_with(EIO)
                       : syscall(SYS_renameat2, folder, name, new_folder, new_name, 0),
               event);
}

int unlinkat(int folder, const char *name, int flags)
{
    struct disk_event event = {.action = DISK_REMOVE};
    if (!is_watched(folder, &event))
        return (int)syscall(SYS_unlinkat, folder, name, flags);
    snprintf(event.name, sizeof event.name, "%s", name);
    return end(begin() ? fail_with(EIO) : syscall(SYS_unlinkat, folder, name, flags), event);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* Every path is relative to the folder's descriptor, so the store goes on if the folder
 * is renamed. */
#include "store/folder.h"

#include "reactor/log.h"
#include "reactor/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NUMBER_DIGITS = 12,
    READ_BYTES = 32 << 10,
};

struct file_name folder_name(struct file_id id)
{
    struct file_name name;
    (void)snprintf(name.text, sizeof name.text, "%0*" PRIu64 ".%s", NUMBER_DIGITS, id.number,
                   id.kind == FILE_LOG ? "log" : "snapshot");
    return name;
}

const char *folder_draft_name(enum file_kind kind)
{
    return kind == FILE_LOG ? "log.draft" : "snapshot.draft";
}

int folder_complain(const struct folder *folder, const char *action, const char *name)
{
    const int error = errno;
    const bool full = error == ENOSPC || error == EDQUOT;
    reactor_log("store: cannot %s %s/%s: %s%s", action, folder->path, name, strerror(error),
                full ? "; free some space on that disk" : "");
    return -error;
}

static int refuse(const char *path, const char *flag)
{
    const int error = errno;
    if (error == EWOULDBLOCK)
        reactor_log("store: %s is in use by another broker; stop it, or give another %s", path,
                    flag);
    else
        reactor_log("store: cannot use %s: %s; give %s a folder that this user can write "
                    "or create",
                    path, strerror(error), flag);
    return -error;
}

int folder_open(struct folder *folder, const char *path, const char *flag)
{
    const size_t size = strlen(path) + 1;
    *folder = (struct folder){.path = memcpy(reactor_alloc(size), path, size), .fd = -1};
    if (mkdir(path, S_IRWXU) < 0 && errno != EEXIST)
        return refuse(path, flag);
    folder->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* The kernel drops this lock with the process, so a kill -9 leaves no stale one. */
    if (folder->fd < 0 || flock(folder->fd, LOCK_EX | LOCK_NB) < 0)
        return refuse(path, flag);
    return 0;
}

void folder_close(struct folder *folder)
{
    if (folder->fd >= 0)
        close(folder->fd);
    free(folder->path);
}

int folder_sync(const struct folder *folder)
{
    return fsync(folder->fd) < 0 ? folder_complain(folder, "sync", "") : 0;
}

/* Syncs the parent or a subfolder. A read-only file system, such as the root that a data volume is
 * mounted on, may refuse the call with EINVAL or EROFS. It then has nothing that needs a sync. */
static int sync_neighbour(const struct folder *folder, const char *name)
{
    const int fd = openat(folder->fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return folder_complain(folder, "open", name);
    const bool fails = fsync(fd) < 0 && errno != EINVAL && errno != EROFS;
    const int result = fails ? folder_complain(folder, "sync", name) : 0;
    close(fd);
    return result;
}

int folder_sync_parent(const struct folder *folder)
{
    if (faccessat(folder->fd, "..", R_OK, AT_EACCESS) == 0)
        return sync_neighbour(folder, "..");
    /* A parent that we may enter but not list cannot be opened, so we sync its whole
     * file system. */
    return syncfs(folder->fd) < 0 ? folder_complain(folder, "sync", "..") : 0;
}

static bool parse_name(const char *name, struct file_id *id)
{
    if (strspn(name, "0123456789") != NUMBER_DIGITS)
        return false;
    id->number = strtoull(name, NULL, 10);
    id->kind = strcmp(name + NUMBER_DIGITS, ".log") == 0 ? FILE_LOG : FILE_SNAPSHOT;
    return id->number > 0 && strcmp(name, folder_name(*id).text) == 0;
}

/* Snapshot N comes after log N, which it replaces. */
static int oldest_first(const void *left, const void *right)
{
    const struct file_id *a = left;
    const struct file_id *b = right;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return (int)a->kind - (int)b->kind;
}

static int read_names(const struct folder *folder, DIR *directory, struct file_list *list)
{
    for (;;) {
        errno = 0; /* readdir returns NULL both at the end and on an error */
        const struct dirent *entry = readdir(directory);
        if (entry == NULL)
            return errno != 0 ? folder_complain(folder, "list", "") : 0;
        struct file_id id;
        if (!parse_name(entry->d_name, &id))
            continue;
        list->files = reactor_realloc(list->files, (list->count + 1) * sizeof id);
        list->files[list->count++] = id;
    }
}

int folder_list(const struct folder *folder, struct file_list *list)
{
    *list = (struct file_list){.files = reactor_alloc(sizeof *list->files)};
    const int fd = openat(folder->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *directory = fd >= 0 ? fdopendir(fd) : NULL;
    if (directory == NULL) {
        const int result = folder_complain(folder, "list", "");
        if (fd >= 0)
            close(fd);
        return result;
    }
    const int result = read_names(folder, directory, list);
    closedir(directory);

    qsort(list->files, list->count, sizeof *list->files, oldest_first);
    for (size_t i = 0; i < list->count; i++) {
        if (list->files[i].kind == FILE_SNAPSHOT)
            list->first_needed = i;
    }
    return result;
}

int folder_remove(const struct folder *folder, const char *name)
{
    if (unlinkat(folder->fd, name, 0) < 0 && errno != ENOENT)
        return folder_complain(folder, "remove", name);
    return 0;
}

int folder_remove_files(const struct folder *folder, const struct file_id *files, size_t count)
{
    int result = 0;
    for (size_t i = 0; i < count && result == 0; i++)
        result = folder_remove(folder, folder_name(files[i]).text);
    return result;
}

int folder_remove_drafts(const struct folder *folder)
{
    const int result = folder_remove(folder, folder_draft_name(FILE_LOG));
    return result < 0 ? result : folder_remove(folder, folder_draft_name(FILE_SNAPSHOT));
}

/* Finds the length by reading to the end. That makes a bad sector an error that we can report. If
 * we first met it through the mapping, the process would die of SIGBUS. */
static int read_through(const struct folder *folder, const char *name, int fd, uint64_t *length)
{
    uint8_t block[READ_BYTES];
    ssize_t count;
    while ((count = read(fd, block, sizeof block)) > 0)
        *length += (uint64_t)count;
    if (count == 0)
        return 0;
    const int error = errno;
    reactor_log("store: cannot read %s/%s at offset %" PRIu64 ": %s", folder->path, name, *length,
                strerror(error));
    return -error;
}

int folder_map(const struct folder *folder, struct file_id id, struct span *bytes)
{
    const struct file_name name = folder_name(id);
    *bytes = (struct span){0};
    const int fd = openat(folder->fd, name.text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return folder_complain(folder, "open", name.text);

    uint64_t length = 0;
    int result = read_through(folder, name.text, fd, &length);
    if (result == 0 && length > 0) {
        /* On a 32-bit machine a file can be too long for a size_t. mmap then says ENOMEM. */
        const size_t size = length < SIZE_MAX ? (size_t)length : SIZE_MAX;
        const uint8_t *data = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
        if (data == MAP_FAILED)
            result = folder_complain(folder, "map", name.text);
        else
            *bytes = (struct span){data, size};
    }
    close(fd);
    return result;
}

static int make_subfolder(const struct folder *folder, struct file_name *subfolder)
{
    for (unsigned number = 1;; number++) {
        (void)snprintf(subfolder->text, sizeof subfolder->text, "damaged-%u", number);
        if (mkdirat(folder->fd, subfolder->text, S_IRWXU) == 0)
            return 0;
        if (errno != EEXIST)
            return folder_complain(folder, "create", subfolder->text);
    }
}

/* We link the files and do not move them, so that the folder stays as it was until the salvaged
 * snapshot is in place. */
int folder_keep_originals(const struct folder *folder, const struct file_list *list,
                          struct file_name *subfolder)
{
    int result = make_subfolder(folder, subfolder);
    for (size_t i = 0; i < list->count && result == 0; i++) {
        const struct file_name name = folder_name(list->files[i]);
        char kept[2 * sizeof name.text];
        (void)snprintf(kept, sizeof kept, "%s/%s", subfolder->text, name.text);
        if (linkat(folder->fd, name.text, folder->fd, kept, 0) < 0)
            result = folder_complain(folder, "create", kept);
    }
    if (result == 0)
        result = sync_neighbour(folder, subfolder->text);
    return result < 0 ? result : folder_sync(folder);
}

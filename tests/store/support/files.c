/* Whole files at a time: they are small. */
#include "support/files.h"

#include "harness/harness.h"
#include "store/checksum.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *path_of(const char *folder, const char *name)
{
    return scratch_printf("%s/%s", folder, name);
}

/* The broker's control socket is no part of the store. */
static int is_file(const struct dirent *entry)
{
    return entry->d_type != DT_DIR && entry->d_type != DT_SOCK;
}

const char *const *files_list(const char *folder)
{
    struct dirent **entries;
    const size_t count =
        (size_t)harness_must(scandir(folder, &entries, is_file, alphasort), folder);
    const char **names = scratch_allocate((count + 1) * sizeof *names);
    for (size_t i = 0; i < count; i++) {
        names[i] = scratch_printf("%s", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return names;
}

struct file_bytes files_read(const char *folder, const char *name)
{
    struct stat status;
    const int fd = (int)harness_must(open(path_of(folder, name), O_RDONLY | O_CLOEXEC), name);
    harness_must(fstat(fd, &status), name);
    struct file_bytes bytes = {.data = scratch_allocate((size_t)status.st_size)};
    bytes.length = (size_t)harness_must(read(fd, bytes.data, (size_t)status.st_size), name);
    close(fd);
    return bytes;
}

void files_write(const char *folder, const char *name, struct file_bytes bytes)
{
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
    const int fd = (int)harness_must(open(path_of(folder, name), flags, 0644), name);
    if (write(fd, bytes.data, bytes.length) != (ssize_t)bytes.length)
        harness_fail("cannot write %s", name);
    close(fd);
}

void files_flip_bit(const char *folder, const char *name, size_t offset)
{
    const struct file_bytes bytes = files_read(folder, name);
    bytes.data[offset] ^= (uint8_t)(1U << (offset % 8));
    files_write(folder, name, bytes);
    scratch_free(bytes.data);
}

void files_remove(const char *folder, const char *name)
{
    harness_must(unlink(path_of(folder, name)), name);
}

void files_remove_all(const char *folder)
{
    for (const char *const *name = files_list(folder); *name != NULL; name++)
        files_remove(folder, *name);
}

const char *files_copy(const char *folder)
{
    const char *copy = scratch_folder();
    for (const char *const *name = files_list(folder); *name != NULL; name++)
        files_write(copy, *name, files_read(folder, *name));
    return copy;
}

const char *files_describe(const char *folder)
{
    const char *text = "";
    for (const char *const *name = files_list(folder); *name != NULL; name++) {
        const struct file_bytes bytes = files_read(folder, *name);
        text = scratch_printf("%s%s %zu %08x\n", text, *name, bytes.length,
                              checksum_add(0, (struct span){bytes.data, bytes.length}));
        scratch_free(bytes.data);
    }
    return text;
}

size_t files_total_bytes(const char *folder)
{
    size_t total = 0;
    for (const char *const *name = files_list(folder); *name != NULL; name++) {
        struct stat status;
        if (stat(path_of(folder, *name), &status) == 0)
            total += (size_t)status.st_size;
    }
    return total;
}

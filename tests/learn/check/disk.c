/* The logs of these checks are small, so each file is read whole. */
#include "learn/check/check.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct place disk_find(const char *folder, const char *text)
{
    DIR *files = opendir(folder);
    if (!files)
        harness_fail("The folder DIR does not exist. Your server should have made it.");
    for (struct dirent *file; (file = readdir(files));) {
        const char *path = scratch_printf("%s/%s", folder, file->d_name);
        struct stat status;
        if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
            continue;
        const char *bytes = scratch_read_file(path);
        const char *found = memmem(bytes, (size_t)status.st_size, text, strlen(text));
        if (found) {
            closedir(files);
            return (struct place){path, (size_t)(found - bytes), (size_t)status.st_size};
        }
    }
    harness_fail("No file in DIR holds the bytes \"%s\".", text);
}

void disk_cut(const char *path, size_t size)
{
    harness_must(truncate(path, (off_t)size), path);
}

void disk_fill(const char *path, size_t offset, uint8_t byte, size_t count)
{
    int fd = (int)harness_must(open(path, O_WRONLY), path);
    harness_must(pwrite(fd, memset(scratch_allocate(count), byte, count), count, (off_t)offset),
                 path);
    close(fd);
}

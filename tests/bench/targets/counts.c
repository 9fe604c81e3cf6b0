/* ninebench's side of the call counts. See counts.h. */
#include "targets/counts.h"

#include "targets/target.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct call_counts *counts_share(const char *folder, char environment[COMMAND_SIZE])
{
    char path[PATH_MAX];
    target_find_self(path);
    *strrchr(path, '/') = '\0';
    text_append(path, sizeof path, "/build/count_calls.so");
    if (access(path, R_OK) < 0)
        fatal("%s is not there: run make, and use the ninebench in tests/bench", path);
    text_set(environment, COMMAND_SIZE, "LD_PRELOAD=");
    shell_append_quoted(environment, COMMAND_SIZE, path);

    text_set(path, sizeof path, "%s/counts", folder);
    text_append(environment, COMMAND_SIZE, " %s=", COUNT_CALLS_VARIABLE);
    shell_append_quoted(environment, COMMAND_SIZE, path);
    struct call_counts *counts = MAP_FAILED;
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 && ftruncate(fd, sizeof *counts) == 0)
        counts = mmap(NULL, sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (counts == MAP_FAILED)
        fatal("cannot share %s: %s", path, strerror(errno));
    close(fd);
    return counts;
}

void counts_release(struct call_counts *counts)
{
    munmap(counts, sizeof *counts);
}

/* Loaded into a server with LD_PRELOAD, this counts its allocations, epoll_ctl calls and syncs,
 * and passes each on to the C library. Any of the server's threads runs it. The parameters have the
 * names that the C library's headers give them. */
#include "preload/count_calls.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct call_counts before_mapping;
static struct call_counts *counts = &before_mapping;

/* On failure the counts in the file stay at zero, which ninebench takes as an error. */
__attribute__((constructor)) static void map_counts(void)
{
    const char *path = getenv(COUNT_CALLS_VARIABLE);
    int fd = path != NULL ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    void *shared = mmap(NULL, sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared != MAP_FAILED)
        counts = shared;
    close(fd);
}

/* Counts one allocation, and returns the C library's function of that name. */
static void *count_allocation(const char *name, void *_Atomic *real)
{
    counts->allocations++;
    if (*real == NULL)
        *real = dlsym(RTLD_NEXT, name);
    return *real;
}

void *malloc(size_t size)
{
    static void *_Atomic real;
    return ((void *(*)(size_t))count_allocation("malloc", &real))(size);
}

void *calloc(size_t nmemb, size_t size)
{
    static void *_Atomic real;
    return ((void *(*)(size_t, size_t))count_allocation("calloc", &real))(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    static void *_Atomic real;
    return ((void *(*)(void *, size_t))count_allocation("realloc", &real))(ptr, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    static void *_Atomic real;
    return ((void *(*)(size_t, size_t))count_allocation("aligned_alloc", &real))(alignment, size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    static void *_Atomic real;
    return ((int (*)(void **, size_t, size_t))count_allocation("posix_memalign", &real))(
        memptr, alignment, size);
}

int epoll_ctl(int epfd, int op, int fd, struct epoll_event *event)
{
    counts->epoll_ctls++;
    return (int)syscall(SYS_epoll_ctl, epfd, op, fd, event);
}

int fdatasync(int fildes)
{
    counts->syncs++;
    return (int)syscall(SYS_fdatasync, fildes);
}

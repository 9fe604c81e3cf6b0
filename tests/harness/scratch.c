/* Scratch memory is kept on a list, and what is reachable is not a leak. Scratch files go under
 * TMPDIR, which run-suite.sh makes and removes. */
#include "harness/scratch.h"

#include "harness/fail.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct block {
    struct block *previous, *next;
    max_align_t memory[];
};

static struct block blocks = {&blocks, &blocks};
static pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;

void *scratch_allocate(size_t size)
{
    struct block *block = calloc(1, sizeof *block + size);
    if (!block)
        harness_abort("the test is out of memory");
    pthread_mutex_lock(&blocks_lock);
    block->previous = &blocks;
    block->next = blocks.next;
    blocks.next->previous = block;
    blocks.next = block;
    pthread_mutex_unlock(&blocks_lock);
    return block->memory;
}

void scratch_free(void *memory)
{
    if (!memory)
        return;
    struct block *block = (struct block *)((char *)memory - offsetof(struct block, memory));
    pthread_mutex_lock(&blocks_lock);
    block->previous->next = block->next;
    block->next->previous = block->previous;
    pthread_mutex_unlock(&blocks_lock);
    free(block);
}

char *scratch_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = scratch_allocate(size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

const char *scratch_absolute_path(const char *path)
{
    if (*path == '/')
        return path;
    char folder[PATH_MAX];
    harness_must(getcwd(folder, sizeof folder) ? 0 : -1, "getcwd");
    return scratch_printf("%s/%s", folder, path);
}

const char *scratch_expand_home(const char *path)
{
    const char *home = getenv("HOME");
    return home && strncmp(path, "~/", 2) == 0 ? scratch_printf("%s%s", home, path + 1) : path;
}

const char *scratch_folder(void)
{
    const char *parent = getenv("TMPDIR");
    char *path = scratch_printf("%s/ninestep-XXXXXX", parent ? parent : "/tmp");
    harness_must(mkdtemp(path) ? 0 : -1, "mkdtemp");
    return scratch_absolute_path(path);
}

const char *scratch_file(const char *text)
{
    const char *path = scratch_printf("%s/file", scratch_folder());
    int fd = (int)harness_must(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600), path);
    harness_must(dprintf(fd, "%s", text), path);
    close(fd);
    return path;
}

char *scratch_read_file(const char *path)
{
    int fd = (int)harness_must(open(path, O_RDONLY | O_CLOEXEC), path);
    size_t length = 0;
    size_t capacity = 4096;
    char *text = scratch_allocate(capacity + 1);
    for (;;) {
        size_t count = (size_t)harness_must(read(fd, text + length, capacity - length), path);
        if (count == 0)
            break;
        length += count;
        if (length == capacity) {
            capacity *= 2;
            char *larger = memcpy(scratch_allocate(capacity + 1), text, length);
            scratch_free(text);
            text = larger;
        }
    }
    close(fd);
    return text;
}

/* Allocation that cannot fail: out of memory is one log line and abort(). Every queue has a limit,
 * so running out means that the limits do not fit the machine. Release with free(). Any thread. */
#ifndef REACTOR_MEMORY_H
#define REACTOR_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The struct of the given type in which `pointer` is the field `member`. */
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

void *reactor_alloc(size_t size);
void *reactor_alloc_zeroed(size_t size);
void *reactor_realloc(void *memory, size_t size);

/* The bytes that connections hold in the whole process: channels, their handlers' state, and every
 * byte_buf_new that is not yet released, which covers unfinished input and unsent output. Each
 * thread reports in steps of 64 KiB, so the total may be off by that much for each thread. */
uint64_t reactor_memory_used(void);

/* Adds to that total, or takes from it. A program can count memory of its own there too. */
void reactor_memory_count(int64_t bytes);

#ifdef __cplusplus
}
#endif

#endif

/* Allocation that cannot fail: out of memory is one log line and abort(). Every queue has a limit,
 * so running out means that the limits do not fit the machine. Release with free(). Any thread. */
#ifndef REACTOR_MEMORY_H
#define REACTOR_MEMORY_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The struct of the given type in which `pointer` is the field `member`. */
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

void *reactor_alloc(size_t size);
void *reactor_alloc_zeroed(size_t size);
void *reactor_realloc(void *memory, size_t size);

#ifdef __cplusplus
}
#endif

#endif

/* One policy for a lack of memory, so that no caller has to test for it. */
#ifndef MEMORY_H
#define MEMORY_H

#include <stdio.h>
#include <stdlib.h>

/* Returns `size` bytes of zeroes, which the caller frees. Ends the program if there is no room. */
static inline void *allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (memory == NULL) {
        perror("calloc");
        exit(1);
    }
    return memory;
}

#endif

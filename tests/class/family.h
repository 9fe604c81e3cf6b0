/* The processes below this one: its children, their children, and so on. */
#ifndef CLASS_FAMILY_H
#define CLASS_FAMILY_H

#include <stddef.h>
#include <stdint.h>

struct family {
    size_t processes;
    int64_t memory_bytes; /* resident */
};

struct family family_measure(void);

/* Kills and reaps them all. The caller must be a subreaper: see prctl(2). */
void family_end(void);

#endif

/* A shim is a library that LD_PRELOAD loads into a server, where it stands in for some calls of the
 * C library. The test controls it through memory that they share. The fake clock, the recorder and
 * the simulated disk are shims. */
#ifndef HARNESS_SHIM_H
#define HARNESS_SHIM_H

#include <stddef.h>

struct shim {
    void *memory; /* shared with each server that has the shim; zeroed at first */

    const char *library_path, *memory_path, *variable;
    const char *old_preload, *old_asan_options;
};

/* The library finds the path of the memory to map in the environment variable `variable`. */
struct shim shim_open(const char *library, const char *variable, size_t memory_size);

/* Every process that the test starts between these two calls has the shim. If several shims are
 * enabled, disable them in the opposite order. */
void shim_enable(struct shim *shim);
void shim_disable(const struct shim *shim);

#endif

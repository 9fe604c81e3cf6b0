/* A seeded source of random numbers: one seed gives one sequence on every machine. */
#ifndef HARNESS_RANDOM_H
#define HARNESS_RANDOM_H

#include <stddef.h>
#include <stdint.h>

struct random {
    uint64_t state;
};

/* NINESTEP_SEED, if set, is added to the seed, so that the same tests can explore other cases. */
struct random random_seeded(uint64_t seed);

uint64_t random_next(struct random *random);

/* From 0 to bound - 1. */
size_t random_below(struct random *random, size_t bound);

/* From low to high, both included. */
size_t random_between(struct random *random, size_t low, size_t high);

void random_fill(struct random *random, void *bytes, size_t length);

/* Returns `length` random bytes in scratch memory. */
uint8_t *random_bytes(uint64_t seed, size_t length);

#endif

/* The SplitMix64 generator: a counter, scrambled. */
#include "harness/random.h"

#include "harness/scratch.h"

#include <stdlib.h>
#include <string.h>

struct random random_seeded(uint64_t seed)
{
    const char *offset = getenv("NINESTEP_SEED");
    return (struct random){seed + (offset ? strtoull(offset, NULL, 10) : 0)};
}

uint64_t random_next(struct random *random)
{
    uint64_t value = random->state += 0x9e3779b97f4a7c15U;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}

size_t random_below(struct random *random, size_t bound)
{
    return (size_t)(random_next(random) % bound);
}

size_t random_between(struct random *random, size_t low, size_t high)
{
    return low + random_below(random, high - low + 1);
}

void random_fill(struct random *random, void *bytes, size_t length)
{
    uint8_t *next = bytes;
    uint64_t value;
    for (; length >= sizeof value; length -= sizeof value, next += sizeof value) {
        value = random_next(random);
        memcpy(next, &value, sizeof value);
    }
    if (length > 0) {
        value = random_next(random);
        memcpy(next, &value, length);
    }
}

uint8_t *random_bytes(uint64_t seed, size_t length)
{
    struct random random = random_seeded(seed);
    uint8_t *bytes = scratch_allocate(length);
    random_fill(&random, bytes, length);
    return bytes;
}

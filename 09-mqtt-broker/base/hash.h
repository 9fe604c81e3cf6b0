/* The hash for tables that are keyed by clients' strings. It mixes in a random secret chosen at
 * start. Otherwise a client could pick keys that all fall in one bucket, and slow every lookup. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include "base/span.h"

/* Chooses the secret. Call it once, before any thread starts. Returns 0 or a negative errno. */
int hash_seed(void);

/* `chain` is 0, or the hash of what came before, such as a topic's earlier levels. */
uint64_t hash_bytes(uint64_t chain, struct span bytes);
uint64_t hash_number(uint64_t chain, uint64_t number);

#endif

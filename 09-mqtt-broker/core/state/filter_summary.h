/* What one loop tells the others about its subscriptions, so that they need not send it everything.
 *
 * Each filter counts in one slot, chosen by the hash of its levels up to the first wildcard. A
 * publisher looks at the slots of its topic's prefixes. If all are zero, the loop has no
 * subscriber; otherwise it may have, and its own tree decides. The owner writes, any loop reads,
 * and a count is visible to all once written: a SUBACK has nothing to wait for. */
#ifndef CORE_STATE_FILTER_SUMMARY_H
#define CORE_STATE_FILTER_SUMMARY_H

#include "base/span.h"

#include <stdatomic.h>

enum {
    INTEREST_SLOTS = 1 << 16,
};

struct interest {
    _Atomic uint32_t counts[INTEREST_SLOTS];
};

/* `prefix_hash` chains hash_bytes over the filter's literal levels, from 0. */
void interest_add(struct interest *interest, uint64_t prefix_hash);
void interest_remove(struct interest *interest, uint64_t prefix_hash);

bool interest_may_match(const struct interest *interest, struct span topic);

#endif

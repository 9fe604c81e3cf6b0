#include "core/state/filter_summary.h"

#include "base/hash.h"
#include "codec/topic.h"

void interest_add(struct interest *interest, uint64_t prefix_hash)
{
    interest->counts[prefix_hash % INTEREST_SLOTS]++;
}

void interest_remove(struct interest *interest, uint64_t prefix_hash)
{
    interest->counts[prefix_hash % INTEREST_SLOTS]--;
}

bool interest_may_match(const struct interest *interest, struct span topic)
{
    uint64_t hash = 0;
    if (interest->counts[hash] > 0 && !topic_is_reserved(topic))
        return true;
    for (struct topic_levels levels = topic_levels_of(topic); !levels.finished;) {
        hash = hash_bytes(hash, topic_next_level(&levels));
        if (interest->counts[hash % INTEREST_SLOTS] > 0)
            return true;
    }
    return false;
}

#include "core/state/filter_summary.h"

#include "base/hash.h"
#include "codec/topic.h"

void filter_summary_add(struct filter_summary *summary, uint64_t prefix_hash)
{
    summary->counts[prefix_hash % FILTER_SUMMARY_SLOTS]++;
}

void filter_summary_remove(struct filter_summary *summary, uint64_t prefix_hash)
{
    summary->counts[prefix_hash % FILTER_SUMMARY_SLOTS]--;
}

bool filter_summary_may_match(const struct filter_summary *summary, struct span topic)
{
    uint64_t hash = 0;
    if (summary->counts[hash] > 0 && !topic_is_reserved(topic))
        return true;
    for (struct topic_levels levels = topic_levels_of(topic); !levels.finished;) {
        hash = hash_bytes(hash, topic_next_level(&levels));
        if (summary->counts[hash % FILTER_SUMMARY_SLOTS] > 0)
            return true;
    }
    return false;
}

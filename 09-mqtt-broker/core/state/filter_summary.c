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

size_t filter_summary_count(const struct filter_summary *summary, struct span topic)
{
    uint64_t hash = 0;
    size_t count = topic_is_reserved(topic) ? 0 : summary->counts[hash];
    for (struct topic_levels levels = topic_levels_of(topic); !levels.finished;) {
        hash = hash_bytes(hash, topic_next_level(&levels));
        count += summary->counts[hash % FILTER_SUMMARY_SLOTS];
    }
    return count;
}

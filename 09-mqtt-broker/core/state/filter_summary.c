#include "core/state/filter_summary.h"

#include "base/hash.h"
#include "codec/topic.h"
#include "reactor/memory.h"

#include <stdlib.h>

void filter_summary_add(struct filter_summary *summary, uint64_t prefix_hash)
{
    summary->counts[prefix_hash % FILTER_SUMMARY_SLOTS]++;
}

void filter_summary_remove(struct filter_summary *summary, uint64_t prefix_hash)
{
    summary->counts[prefix_hash % FILTER_SUMMARY_SLOTS]--;
}

void summary_query_set(struct summary_query *query, struct span topic)
{
    if (query->slots != NULL && span_equals(topic, text_span(&query->topic)))
        return;
    query->topic.length = 0;
    text_append(&query->topic, topic);

    /* There is a slot for the empty prefix and one for each level, and a level can be empty. */
    if (topic.length + 2 > query->slot_capacity) {
        query->slot_capacity = topic.length + 2;
        query->slots = reactor_realloc(query->slots, query->slot_capacity * sizeof *query->slots);
    }
    query->slot_count = 0;
    if (!topic_is_reserved(topic)) /* a filter that starts with a wildcard does not match those */
        query->slots[query->slot_count++] = 0;
    uint64_t hash = 0;
    for (struct topic_levels levels = topic_levels_of(topic); !levels.finished;) {
        hash = hash_bytes(hash, topic_next_level(&levels));
        query->slots[query->slot_count++] = (uint32_t)(hash % FILTER_SUMMARY_SLOTS);
    }
}

void summary_query_free(struct summary_query *query)
{
    free(query->slots);
    text_free(&query->topic);
}

size_t filter_summary_count(const struct filter_summary *summary, const struct summary_query *query)
{
    size_t count = 0;
    for (size_t i = 0; i < query->slot_count; i++)
        count += summary->counts[query->slots[i]];
    return count;
}

/* A summary of one loop's filters, which the other loops read. It tells a publisher's loop whether
 * this loop may have a subscriber, so that most messages need not be sent to every loop.
 *
 * The summary is an array of counts. A filter adds 1 to the count that the hash of its prefix
 * picks, where the prefix is its levels up to the first wildcard: "hall/+/lamp" counts under
 * "hall". For the topic "hall/east/lamp", a publisher looks under "", "hall", "hall/east" and
 * "hall/east/lamp". If all four counts are 0, the loop has no subscriber. Otherwise it may have
 * one, so it is sent the message and looks in its own tree.
 *
 * Only the owner loop writes. The counts are atomic, so every loop sees a new filter as soon as it
 * is added, and the SUBACK has nothing to wait for. */
#ifndef CORE_STATE_FILTER_SUMMARY_H
#define CORE_STATE_FILTER_SUMMARY_H

#include "base/text.h"

#include <stdatomic.h>

enum {
    FILTER_SUMMARY_SLOTS = 1 << 16,
};

struct filter_summary {
    _Atomic uint32_t counts[FILTER_SUMMARY_SLOTS];
};

/* `prefix_hash` starts at 0, and has gone through hash_bytes with each level of the prefix. */
void filter_summary_add(struct filter_summary *summary, uint64_t prefix_hash);
void filter_summary_remove(struct filter_summary *summary, uint64_t prefix_hash);

/* Where to look for one topic. That is the same in every loop's summary, so a publisher's loop
 * works it out once. It starts from zeroed memory. */
struct summary_query {
    uint32_t *slots;
    size_t slot_count;
    size_t slot_capacity;
    struct text topic;
};

/* Messages that arrive together mostly share a topic, so setting the same one again is cheap. */
void summary_query_set(struct summary_query *query, struct span topic);
void summary_query_free(struct summary_query *query);

/* At most this many of the loop's filters match the query's topic. */
size_t filter_summary_count(const struct filter_summary *summary,
                            const struct summary_query *query);

#endif

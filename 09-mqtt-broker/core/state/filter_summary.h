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

#include "base/span.h"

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

/* At most this many of the loop's filters match the topic. */
size_t filter_summary_count(const struct filter_summary *summary, struct span topic);

#endif

/* Counts durations in constant space. Each power of two has 64 buckets, so a percentile is at most
 * 1.6% above the truth and never below it. All zeros is an empty histogram. */
#ifndef HISTOGRAM_H
#define HISTOGRAM_H

#include <stdint.h>

enum {
    HISTOGRAM_STEP_BITS = 6,
    HISTOGRAM_BUCKETS = 58 << HISTOGRAM_STEP_BITS
};

struct histogram {
    uint64_t count;
    int64_t max;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

/* `nanoseconds` is not negative. */
void histogram_add(struct histogram *histogram, int64_t nanoseconds);

/* Adds the samples of `part` to `sum`. */
void histogram_merge(struct histogram *sum, const struct histogram *part);

/* The duration that `share` of the samples do not exceed: 1 gives the maximum. NaN if empty. */
double histogram_percentile(const struct histogram *histogram, double share);

#endif

/* A log-linear histogram: a value's bucket is its exponent and its seven leading bits. */
#include "engine/histogram.h"

#include <math.h>

enum {
    STEPS = 1 << HISTOGRAM_STEP_BITS
};

static unsigned bucket_of(uint64_t value)
{
    if (value < STEPS)
        return (unsigned)value;
    unsigned shift = 63 - (unsigned)__builtin_clzll(value) - HISTOGRAM_STEP_BITS;
    return shift * STEPS + (unsigned)(value >> shift);
}

static uint64_t bucket_top(unsigned bucket)
{
    if (bucket < STEPS)
        return bucket;
    unsigned shift = bucket / STEPS - 1;
    return ((uint64_t)(bucket - shift * STEPS + 1) << shift) - 1;
}

void histogram_add(struct histogram *histogram, int64_t nanoseconds)
{
    histogram->buckets[bucket_of((uint64_t)nanoseconds)]++;
    histogram->count++;
    if (nanoseconds > histogram->max)
        histogram->max = nanoseconds;
}

void histogram_merge(struct histogram *sum, const struct histogram *part)
{
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        sum->buckets[bucket] += part->buckets[bucket];
    sum->count += part->count;
    if (part->max > sum->max)
        sum->max = part->max;
}

double histogram_percentile(const struct histogram *histogram, double share)
{
    double rank = fmax(1, ceil(share * (double)histogram->count));
    uint64_t seen = 0;
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        seen += histogram->buckets[bucket];
        if ((double)seen >= rank)
            return fmin((double)bucket_top(bucket), (double)histogram->max);
    }
    return NAN;
}

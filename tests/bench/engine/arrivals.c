/* Tells loss, duplication and disorder apart. See arrivals.h. */
#include "engine/arrivals.h"

#include "base/base.h"

#include <stdlib.h>
#include <string.h>

static void insert_gap(struct arrivals *arrivals, size_t index, struct gap gap)
{
    if (arrivals->gap_count == arrivals->gap_capacity) {
        arrivals->gap_capacity = 2 * arrivals->gap_capacity + 8;
        arrivals->gaps = memory_resize(arrivals->gaps, arrivals->gap_capacity * sizeof gap);
    }
    memmove(&arrivals->gaps[index + 1], &arrivals->gaps[index],
            (arrivals->gap_count - index) * sizeof gap);
    arrivals->gaps[index] = gap;
    arrivals->gap_count++;
}

static size_t first_gap_ending_after(const struct arrivals *arrivals, uint64_t sequence)
{
    size_t low = 0;
    size_t high = arrivals->gap_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (arrivals->gaps[middle].end <= sequence)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static enum arrival record_old(struct arrivals *arrivals, uint64_t sequence)
{
    size_t index = first_gap_ending_after(arrivals, sequence);
    if (index == arrivals->gap_count || sequence < arrivals->gaps[index].first)
        return ARRIVAL_DUPLICATE;

    /* The message splits its gap. An empty gap may stay: it holds no number. */
    struct gap before = {arrivals->gaps[index].first, sequence};
    arrivals->gaps[index].first = sequence + 1;
    if (before.first < before.end)
        insert_gap(arrivals, index, before);
    arrivals->missing--;
    return ARRIVAL_LATE;
}

enum arrival arrivals_record(struct arrivals *arrivals, uint64_t sequence)
{
    if (sequence < arrivals->next)
        return record_old(arrivals, sequence);
    if (sequence > arrivals->next) {
        insert_gap(arrivals, arrivals->gap_count, (struct gap){arrivals->next, sequence});
        arrivals->missing += sequence - arrivals->next;
    }
    arrivals->next = sequence + 1;
    return ARRIVAL_NEW;
}

void arrivals_free(struct arrivals *arrivals)
{
    free(arrivals->gaps);
    *arrivals = (struct arrivals){0};
}

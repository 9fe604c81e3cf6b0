/* What one receiver has had from one sender, who numbers its messages 0, 1, 2...
 * Only the gaps are remembered, so this takes no memory while all is well, and still tells a
 * late message from a second copy exactly. Start with all zeros. */
#ifndef ARRIVALS_H
#define ARRIVALS_H

#include <stddef.h>
#include <stdint.h>

struct gap {
    uint64_t first;
    uint64_t end; /* one past the last missing number */
};

struct arrivals {
    uint64_t next;    /* one past the highest number seen */
    uint64_t missing; /* numbers below `next` that have not come */
    struct gap *gaps; /* in rising order */
    size_t gap_count;
    size_t gap_capacity;
};

enum arrival {
    ARRIVAL_NEW,
    ARRIVAL_LATE,
    ARRIVAL_DUPLICATE
};

enum arrival arrivals_record(struct arrivals *arrivals, uint64_t sequence);
void arrivals_free(struct arrivals *arrivals);

#endif

/* The lists that the dashboard shows, and the JSON of their rows. The core supplies the rows, a few
 * at a time (include/broker_scan.h). */
#ifndef DASHBOARD_LISTINGS_H
#define DASHBOARD_LISTINGS_H

#include "dashboard/selection.h"
#include "include/broker_scan.h"

struct listing {
    const char *path;
    enum scan_subject subject;
    bool takes_sort;
};

/* NULL if no list has this path. */
const struct listing *listing_find(struct span path);

/* Whether each worker has its own part of the list. If not, one scan on any loop sees all of it. */
static inline bool listing_is_per_worker(const struct listing *listing)
{
    return listing->subject != SCAN_RETAINED;
}

/* Offers the next few rows to the selection. Returns false when this loop has no more. */
bool listing_step(const struct listing *listing, struct broker *broker, size_t loop_index,
                  struct scan_cursor *cursor, struct selection *selection);

#endif

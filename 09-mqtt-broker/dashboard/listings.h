/* The lists that the dashboard shows, and how to walk each a few rows at a time. A walk keeps no
 * pointer to a row between steps, so clients may come and go meanwhile. */
#ifndef DASHBOARD_LISTINGS_H
#define DASHBOARD_LISTINGS_H

#include "core/shard/broker.h"
#include "dashboard/selection.h"

/* Where a walk has got to on one worker. Starts from zeroed memory. */
struct walk {
    size_t position;
    size_t bucket_count; /* of the table, when the walk began */
    struct retained_search *search;
};

struct listing {
    const char *path;
    /* Each worker has a part, for its own loop to walk. If not, one walk on any loop sees all. */
    bool is_per_worker;
    bool takes_sort;
    /* Offers the next few rows. Returns false when there are no more. */
    bool (*step)(struct worker *worker, struct walk *walk, struct selection *selection);
};

/* NULL if no list has this path. */
const struct listing *listing_find(struct span path);

/* Makes it zeroed memory again, whether or not it got to the end. */
void walk_end(struct broker *broker, struct walk *walk);

#endif

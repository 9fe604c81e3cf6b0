/* Estimates how much of the log is still live, which tells when a compaction is worth its cost.
 *
 * The log's growth cannot tell us, because one short record may end a queue of gigabytes. An exact
 * count would need a second index of everything that the broker holds. So we follow a random sample
 * of the records, about one for every 8 KiB, and let each stand for those that were passed over.
 *
 * The thread that opens the store feeds it the existing files. After that, only the writer does. */
#ifndef STORE_LIVE_SIZE_H
#define STORE_LIVE_SIZE_H

#include "base/table.h"
#include "store/record.h"

enum {
    LIVE_SIZE_SLACK_BYTES = 4 << 20, /* this much waste is not worth a compaction */
};

/* Starts from zeroed memory. */
struct live_size {
    uint64_t live_bytes;  /* about what a snapshot would take */
    uint64_t total_bytes; /* that, and the waste */
    uint64_t position;    /* the size of all the records counted so far */
    struct table queues;
    struct table references; /* those from places outside the queues */
    struct table messages;
};

void live_size_count(struct live_size *estimate, const struct record *record, size_t size);

/* Most records clear no place and are not sampled, so there is no need to decode them. If this is
 * such a record, it is counted and the result is true. Otherwise call live_size_count. */
bool live_size_pass_over(struct live_size *estimate, struct span bytes);

void live_size_free(struct live_size *estimate);

/* True when a compaction would drop more than it keeps. Each one then at least halves what it
 * reads, so all of them together read no more than twice what was ever appended. */
static inline bool live_size_wants_compaction(const struct live_size *estimate)
{
    return estimate->total_bytes > 2 * estimate->live_bytes + LIVE_SIZE_SLACK_BYTES;
}

/* Call it when a compaction starts, since that drops all the waste that was counted so far. */
static inline void live_size_forget_waste(struct live_size *estimate)
{
    estimate->total_bytes = estimate->live_bytes;
}

#endif

/* One queue of the replay state. It belongs to the thread that reads the log.
 *
 * A compaction holds this beside the broker's own copy of the queue, so it is made to be small. An
 * entry takes six bytes here and 32 there, and a subscription is only a pointer to its record.
 * Where a table is keyed by a number, the number serves as its own hash. */
#ifndef STORE_REPLAY_QUEUE_H
#define STORE_REPLAY_QUEUE_H

#include "base/table.h"
#include "codec/packet.h"
#include "store/changes.h"

enum {
    PAGE_ENTRIES = 32,
    BLOCK_IDS = 64,
    /* An entry's flags are those of its record, and these two. */
    ENTRY_IS_FILLED = 0x10,
    ENTRY_IS_RECEIVED = 0x20,
};

/* Entries with neighbouring numbers share a page, in which they can come and go in any order. */
struct entry_page {
    struct table_link link; /* by number / PAGE_ENTRIES */
    /* An array of PAGE_ENTRIES, or NULL while no entry has subscription identifiers. */
    const struct identifiers **identifiers;
    uint32_t filled_count;
    uint32_t messages[PAGE_ENTRIES];
    uint8_t flags[PAGE_ENTRIES];
};

struct id_block {
    struct table_link link; /* by packet id / BLOCK_IDS */
    uint64_t bits;
};

struct replay_subscription {
    struct table_link link; /* by filter */
    const uint8_t *record;
};

/* Starts from zeroed memory. */
struct replay_queue {
    struct table_link link; /* by key */
    const uint8_t *record;  /* the latest RECORD_QUEUE */
    uint64_t sent_end;
    struct table pages;
    struct table subscriptions;
    struct table id_blocks;
};

/* What a CHANGE_FILL puts in its place. */
struct filling {
    const uint8_t *record;
    uint32_t message;
    const struct identifiers *identifiers; /* an entry's; may be NULL */
};

/* Applies a change to a place in this queue. Ending the queue itself is left to the caller. */
void replay_queue_apply(struct replay_queue *queue, const struct change *change,
                        const struct filling *filling);

/* Tells which message an entry holds. Returns false if there is no such entry. */
bool replay_queue_find(const struct replay_queue *queue, uint64_t number, uint32_t *message);

void entry_page_free(struct entry_page *page);
void replay_queue_free(struct replay_queue *queue); /* and all that is in it */

#endif

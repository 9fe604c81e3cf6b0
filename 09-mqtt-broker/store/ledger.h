/* What the records mean: the state that results from applying them in order. It copies no text or
 * payload, so the records' bytes must outlast it. Belongs to the thread that reads the log. */
#ifndef STORE_LEDGER_H
#define STORE_LEDGER_H

#include "store/image.h"
#include "store/item_set.h"
#include "store/record.h"

enum {
    LEDGER_PAGE_ENTRIES = 8,
};

/* Entries with neighbouring numbers share a page, known by number / LEDGER_PAGE_ENTRIES. They can
 * come and go in any order, and a long queue costs an eighth of the allocations and sorting. */
struct ledger_page {
    struct item item;
    unsigned filled; /* a bit for each entry */
    struct image_entry entries[LEDGER_PAGE_ENTRIES];
};

struct ledger_subscription {
    struct item item;
    struct store_subscription subscription;
};

struct ledger_queue {
    struct item item;
    struct store_queue queue;
    uint64_t sent_end;
    size_t entry_count;
    struct item_set pages;
    struct item_set subscriptions; /* by filter */
    struct item_set inbound_ids;   /* bare items */
};

/* A retained message by topic, a delayed one by id, or a will by key. */
struct ledger_held {
    struct item item;
    uint64_t due_at;
    size_t message;
};

struct ledger {
    struct message_content *messages; /* all that were seen, whether or not still held */
    size_t message_count;
    size_t message_capacity;
    struct item_set queues;
    struct item_set retained;
    struct item_set delayed;
    struct item_set wills;
    uint64_t highest_id;
};

void ledger_init(struct ledger *ledger);
void ledger_apply(struct ledger *ledger, const struct record *record);
void ledger_free(struct ledger *ledger);

/* Moves the state into a new image, which takes over `files` too: an allocated array of the
 * mappings that the spans point into. Only ledger_free may follow. */
struct store_image *ledger_to_image(struct ledger *ledger, struct span *files, size_t file_count);

#endif

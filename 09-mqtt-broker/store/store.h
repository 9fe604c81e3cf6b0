/* The durable store: an append-only log of changes to the broker's state (notes/store.md).
 *
 * Any loop may append. An append copies its record to memory, never waits for the disk, and returns
 * a position: positions start above 0, grow, and follow the order in which the calls were made. A
 * record is safe once store_durable has reached its position. Each record is atomic. Positions
 * count bytes, so store_appended - store_durable is the memory that waits for the disk. That memory
 * counts against --max-memory (base/account.h), which is its limit.
 *
 * Sessions and shared groups are both queues here. A queue has a key that is never used again, and
 * numbers its entries in rising order, with gaps. A record about a queue, entry or delayed message
 * that does not exist, or no longer does, changes nothing. Times are wall-clock milliseconds. */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include "codec/content.h"
#include "include/settings.h"

struct store;
struct store_image;

struct store_options {
    const char *directory;
    enum store_sync sync;
    uint32_t interval_ms;
    bool salvage; /* keep what can be read of a damaged folder */
    /* Both run on a thread of the store's, and must not block. After `failed`, which follows a log
     * line with the cause, store_durable never moves again. */
    void (*progressed)(void *context);
    void (*failed)(void *context);
    void *context;
};

struct store_queue {
    uint64_t key;
    bool is_group;
    struct span name; /* a client id, or "$share/GROUP/FILTER" */
    struct span user;
    uint32_t expiry_seconds;
    uint64_t offline_since; /* 0: connected */
};

struct store_subscription {
    struct span filter;
    uint8_t options;
    uint32_t identifier;
};

/* One message's place in one queue. */
struct store_entry {
    uint64_t key;
    uint64_t number;
    uint8_t qos;
    bool retain;
    uint32_t identifier_count;
    const uint32_t *identifiers; /* of the subscriptions that matched */
};

/* Everything that one publish changes, as one record. A key or id of 0 means "none". */
struct store_publish {
    struct message_content message;
    const struct store_entry *entries; /* may reach the log out of their queues' order */
    size_t entry_count;
    uint64_t inbound_key; /* this session now awaits the PUBREL for inbound_id */
    uint16_t inbound_id;
    uint64_t delay_id; /* the message is held, under this id, until due_at */
    uint64_t due_at;
    uint64_t ends_delay_id; /* it is this delayed message, now due */
    uint64_t ends_will_key; /* it is the will with this key */
    uint64_t moved_key;     /* it has left entry moved_number of this group */
    uint64_t moved_number;
};

struct store_stats {
    uint64_t disk_bytes;
    uint64_t records;
    uint64_t syncs;
    uint64_t compactions;
};

/* Main thread. Locks the folder, which it creates if need be, reads it into *image and starts the
 * store's threads. On failure it logs the cause and the cure, and returns a negative errno. */
int store_open(struct store **store, struct store_image **image,
               const struct store_options *options);

/* Main thread, when nobody appends any more. Syncs, joins and frees. Returns 0, or a negative errno
 * if the store has failed at any time. */
int store_close(struct store *store);

uint64_t store_appended(const struct store *store); /* the position of the latest record, or 0 */
uint64_t store_durable(const struct store *store);
struct store_stats store_stats(const struct store *store);

/* Creates the queue, or replaces these facts about it. */
uint64_t store_put_queue(struct store *store, const struct store_queue *queue);
/* Removes its subscriptions, entries and inbound ids, but not its will. */
uint64_t store_end_queue(struct store *store, uint64_t key);
/* Replaces a subscription with the same filter. */
uint64_t store_subscribe(struct store *store, uint64_t key,
                         const struct store_subscription *subscription);
uint64_t store_unsubscribe(struct store *store, uint64_t key, struct span filter);
uint64_t store_publish(struct store *store, const struct store_publish *publish);
/* Entries numbered below `end` have their packet ids, and may have been sent. */
uint64_t store_mark_sent(struct store *store, uint64_t key, uint64_t end);
/* The client's PUBREC for this entry has come. */
uint64_t store_mark_received(struct store *store, uint64_t key, uint64_t number);
uint64_t store_remove_entry(struct store *store, uint64_t key, uint64_t number);
uint64_t store_release_inbound(struct store *store, uint64_t key, uint16_t packet_id);
/* Replaces the topic's retained message. An empty payload removes it. */
uint64_t store_retain(struct store *store, const struct message_content *message);
/* Sets the will that is pending under a key, which need not be a queue's. The message's
 * expires_at is as if it were published at due_at. NULL removes it. */
uint64_t store_put_will(struct store *store, uint64_t key, const struct message_content *message,
                        uint64_t due_at);

#endif

/* The durable store: an append-only log of changes to the broker's state (notes/store.md).
 *
 * Any loop may append. An append copies its record to memory, never waits for the disk, and returns
 * a position, which is the count of all the bytes appended so far. The record is safe once
 * store_durable has reached that position. After a crash, a record is there whole or not at all.
 * Records that wait to be written count against --max-memory (base/account.h).
 *
 * To the store, a session and a shared group are both queues. A queue has a key that is never used
 * again, and numbers its entries in rising order, with gaps. A record about a queue, entry or
 * delayed message that does not exist, or no longer does, changes nothing. Times are readings of
 * base/steady_clock.h. */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include "codec/content.h"
#include "include/settings.h"

enum {
    STORE_LAZY_SYNC_MS = 1000,
    STORE_LONGEST_RUN = 1024, /* of entries that one record removes */
};

struct store;
struct store_image;

struct store_options {
    const char *directory;
    enum store_sync sync;
    uint32_t interval_ms;
    bool salvage; /* keep what can be read of a damaged folder */
    /* Keep marks of base/steady_clock.h in the log, and resume that clock from the latest. */
    bool keeps_clock;
    /* Both run on one of the store's threads, and must not block. `progressed` says that
     * store_durable has moved. `failed` follows a log line with the cause, and after it
     * store_durable never moves again. */
    void (*progressed)(void *context);
    void (*failed)(void *context);
    void *context;
};

/* Every record is written at once, so it survives kill -9. This says when it is synced. */
enum store_urgency {
    STORE_URGENT, /* at once, because somebody waits for it */
    STORE_LAZY,   /* with the next urgent record, or else within STORE_LAZY_SYNC_MS */
};

struct store_queue {
    uint64_t key;
    bool is_group;
    struct span name; /* a client id, or "$share/GROUP/FILTER" */
    struct span user;
    uint32_t expiry_seconds;
    uint64_t offline_since; /* the session's expiry counts from here; 0 while it is connected */
    uint64_t last_seen;     /* when its client was last connected; 0 means offline_since */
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
    bool marks_sent; /* the record also does the work of store_mark_sent(key, number + 1) */
    uint32_t identifier_count;
    const uint32_t *identifiers; /* of the subscriptions that matched */
};

/* Everything that one publish changes, as one record. A key or id of 0 means "none".
 *
 * `stored_at` lets a later record about the same message point back to its bytes, and not repeat
 * them. The caller keeps that number with the message. It starts at 0, and only the store reads or
 * writes it. It may be NULL for a message that will not come up again. */
struct store_publish {
    struct message_content message;
    uint64_t *stored_at;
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

/* Locks the folder, which it creates if need be, reads it into *image and starts the store's
 * threads. On failure it logs the cause and the cure, and returns a negative errno. */
int store_open(struct store **store, struct store_image **image,
               const struct store_options *options);

/* Call it when nobody appends any more. It syncs, waits for the store's threads and frees the
 * store. Returns 0, or a negative errno if the store has failed at any time. */
int store_close(struct store *store);

uint64_t store_appended(const struct store *store); /* the position of the latest record, or 0 */
uint64_t store_durable(const struct store *store);
struct store_stats store_stats(const struct store *store);

/* Makes every record so far urgent, and returns the position of the latest. */
uint64_t store_sync_now(struct store *store);

/* Any thread. Starts to write a backup into `directory`, which is created if need be. The backup is
 * a data folder that holds the effect of every record appended before this call.
 *
 * Returns 0, and then `done` runs exactly once, on one of the store's threads, where it must not
 * block. Its result is 0 once the backup is synced, or else a negative errno, such as -EEXIST for a
 * folder that already holds a store. Returns -EBUSY while another backup is under way, and the
 * store's own error if that has failed. */
int store_backup(struct store *store, const char *directory,
                 void (*done)(void *context, int result), void *context);

/* The appends. All are urgent unless they say otherwise. */

/* Creates the queue, or replaces these facts about it. */
uint64_t store_put_queue(struct store *store, const struct store_queue *queue);
/* Removes its subscriptions, entries and received QoS 2 ids, but not its will. */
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
/* Both are lazy: if a power cut loses one, a packet is only sent again, as MQTT allows. The second
 * removes `count` entries with consecutive numbers, at most STORE_LONGEST_RUN. */
uint64_t store_remove_entry(struct store *store, uint64_t key, uint64_t number);
uint64_t store_remove_run(struct store *store, uint64_t key, uint64_t first, uint32_t count);
/* The client's PUBREL has come, so this QoS 2 id of its own is free again. */
uint64_t store_release_inbound(struct store *store, uint64_t key, uint16_t packet_id);
/* Replaces the topic's retained message. An empty payload removes it. `stored_at` is as above. */
uint64_t store_retain(struct store *store, const struct message_content *message,
                      uint64_t *stored_at, enum store_urgency urgency);
/* Sets the will that is pending under a key, which need not be a queue's. The message's
 * expires_at is as if it were published at due_at. NULL removes it. */
uint64_t store_put_will(struct store *store, uint64_t key, const struct message_content *message,
                        uint64_t due_at);

#endif

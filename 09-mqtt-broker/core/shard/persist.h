/* Every call that the core makes to the store. The rest of the core says here what has changed, and
 * need not know whether there is a data folder: without one, these functions do nothing.
 *
 * The store is a log, to which records are appended. Appending never waits for the disk. It returns
 * the record's position, and the record is safe once that position is durable. Position 0 means
 * that nothing was written, so there is nothing to wait for.
 *
 * A stored session or shared group has a key, which names it in the log. One that lives in memory
 * only has key 0, and nothing is written for it.
 *
 * Functions that take a worker are for that worker's loop. */
#ifndef CORE_SHARD_PERSIST_H
#define CORE_SHARD_PERSIST_H

#include "core/shard/worker.h"
#include "core/state/queue.h"
#include "include/broker.h"

struct store_image;

/* ---- Start and stop, on the main thread */

/* Opens the data folder, and sets *image to what it holds, or to NULL if there is no --data-dir.
 * Returns 0, or logs the cause and returns a negative errno. */
int persist_open(struct broker *broker, struct store_image **image);
void persist_free_image(struct store_image *image);

/* Takes the store away from the loops. What they free from now on stays in the data folder. */
void persist_detach(struct broker *broker);

/* Syncs and closes the store. Returns a negative errno if it has failed at any time. */
int persist_close(struct broker *broker);

/* ---- Questions */

static inline bool persist_is_on(const struct worker *worker)
{
    return worker->store != NULL;
}

/* Whether changes to the session or group with this key are written. */
static inline bool persist_is_stored(const struct worker *worker, uint64_t key)
{
    return key != 0 && persist_is_on(worker);
}

/* A key for something that is to be stored, or 0 if there is no data folder. */
uint64_t persist_new_key(const struct worker *worker);

bool persist_is_durable(const struct worker *worker, uint64_t position);

/* Has every record so far synced, from whichever loop, and returns the position of the latest. */
uint64_t persist_sync_now(struct worker *worker);

/* How much has been appended that is not durable yet. */
uint64_t persist_pending_bytes(const struct worker *worker);

/* Whether a stored session with this client id has ended, and the disk does not know it yet. */
bool persist_has_tombstone(struct worker *worker, struct span client_id);

/* ---- Sessions, shared groups, wills and retained messages */

/* The two times are 0 for a session that has a connection. */
void persist_session(struct worker *worker, uint64_t key, struct identity who,
                     uint32_t expiry_seconds, uint64_t offline_since, uint64_t last_seen);
void persist_session_end(struct worker *worker, uint64_t key, struct span client_id);

void persist_group(struct worker *worker, uint64_t key, struct span name);

/* Ends a shared group, or a session that needs no tombstone. */
void persist_queue_end(struct worker *worker, uint64_t key);

void persist_subscribe(struct worker *worker, uint64_t key,
                       const struct subscription_request *request);
void persist_unsubscribe(struct worker *worker, uint64_t key, struct span filter);

/* Says that the client has released this QoS 2 packet id with its PUBREL. */
void persist_release_id(struct worker *worker, uint64_t key, uint16_t packet_id);

/* Sets the will under this key. NULL removes it. */
void persist_will(struct worker *worker, uint64_t key, const struct message_content *content,
                  uint64_t due_at);

/* The caller holds the retained table's lock. The broker's own $SYS messages are not written.
 * Nobody need wait for a message at QoS 0, so for that this returns 0 unless the disk is far
 * behind. */
uint64_t persist_retained(struct worker *worker, const struct message *message);

/* Any thread, with that lock held. It is for a retained message that has expired. */
void persist_remove_retained(struct broker *broker, struct span topic);

/* ---- Publishes and deliveries */

/* The places that one message has taken in stored queues. It starts from zeroed memory. */
struct placements {
    struct store_entry *items;
    uint32_t count;
    uint32_t capacity;
};

/* What else a publish changes. It goes into the same record as the message, so that a crash leaves
 * both or neither. A field that is 0 changes nothing. */
struct commit_extras {
    uint64_t publisher_key; /* this session now awaits the PUBREL for... */
    uint16_t received_id;   /* ...this QoS 2 packet id */
    uint64_t delay_id;      /* the message is kept under this id... */
    uint64_t due_at;        /* ...until this time */
    uint64_t ends_delay_id; /* the message is this delayed one, which has fallen due */
    uint64_t ends_will_key; /* the message is the will with this key */
};

/* Adds the queue's newest delivery to the placements, if it is to be stored. The delivery then
 * awaits its commit, which writes the message and all its placements with persist_publish.
 * With `marks_sent`, that record also does the work of persist_sent for this delivery. */
void persist_place_newest(struct worker *worker, uint64_t key, struct queue *queue, bool marks_sent,
                          struct placements *placements);

/* Moves all of `from` to the end of `to`. */
void placements_move(struct placements *from, struct placements *to);
bool placements_all_mark_sent(const struct placements *placements);
void placements_free(const struct placements *placements);

/* Writes one record with all of it. Returns 0 if there was nothing to write. */
uint64_t persist_publish(struct worker *worker, const struct message *message,
                         const struct placements *placements, const struct commit_extras *extras);

/* The place that a delivery had before it moved to another queue. A key of 0 means none. */
struct former_place {
    uint64_t key;
    uint64_t number;
};

/* Writes the queue's newest delivery at once, in a record of its own. The same record takes it out
 * of its former place. */
void persist_newest_alone(struct worker *worker, uint64_t key, struct queue *queue,
                          struct former_place former);

/* Says that the deliveries numbered below `end` may have been sent. */
uint64_t persist_sent(struct worker *worker, uint64_t key, uint64_t end);

/* Each does nothing for a delivery that has no record. The first says that its PUBREC has come, and
 * the second that it is about to leave the queue. */
uint64_t persist_received(struct worker *worker, uint64_t key, const struct queue *queue,
                          uint64_t number);
void persist_removal(struct worker *worker, uint64_t key, const struct queue *queue,
                     uint64_t number);

/* The same as persist_removal, for an entry that is in the log but not in memory. */
void persist_remove_entry(struct worker *worker, uint64_t key, uint64_t number);

#endif

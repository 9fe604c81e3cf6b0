/* The state that a data folder describes: what a start restores, and what a snapshot is made of.
 *
 * An image is only an index into the folder's files, which stay mapped until store_image_free. It
 * copies no topic or payload, and hands out a queue's contents one at a time. That keeps it small
 * beside the broker's own copy of the state, which is in memory at the same time. It never changes,
 * so any thread may read it. */
#ifndef STORE_IMAGE_H
#define STORE_IMAGE_H

#include "base/steady_clock.h"
#include "store/store.h"

struct table_link;

/* A `message` field is an index for image_message. All that hold one message have the
 * same index. */
struct image_entry {
    struct store_entry entry;
    size_t message;
    bool received; /* the client's PUBREC has come */
};

/* A retained message, a delayed message under its id, or a will under its key. */
struct image_held {
    uint64_t id;
    uint64_t due_at;
    size_t message;
};

/* A queue, and how far the caller has read in it. */
struct image_queue {
    struct store_queue facts;
    uint64_t sent_end;  /* the highest that was given to store_mark_sent */
    uint64_t last_seen; /* when its client was last known to be connected; 0 if that is unknown */

    /* For the image_next functions alone. */
    const struct table_link *subscription;
    const struct table_link *page;
    const struct table_link *received_ids;
    unsigned entries_read;
    unsigned ids_read;
};

struct store_image {
    size_t message_index_end; /* every index is below this, but not every index is in use */
    size_t queue_count;
    struct image_held *retained; /* oldest first */
    size_t retained_count;
    struct image_held *delayed; /* by rising id */
    size_t delayed_count;
    struct image_held *wills; /* by rising id */
    size_t will_count;
    uint64_t highest_id; /* no key or delay id in the folder is above this */
    /* The latest mark, or zeros if there is none. It is at most a second older than the last
     * record. */
    struct clock_mark clock;
};

struct message_content image_message(const struct store_image *image, size_t index);

/* The queues are in the order of their keys. Each call starts to read the queue afresh. */
struct image_queue image_queue(const struct store_image *image, size_t index);

/* Each gives the queue's next one, or returns false at the end. Entries come by rising number. */
bool image_next_entry(struct image_queue *queue, struct image_entry *entry);
bool image_next_subscription(struct image_queue *queue, struct store_subscription *subscription);
bool image_next_received_id(struct image_queue *queue, uint16_t *packet_id);

void store_image_free(struct store_image *image); /* takes NULL */

#endif

/* The state that a data folder describes, read into memory. Any thread may read it. Its spans last
 * until store_image_free. A `message` field is an index into the image's messages. */
#ifndef STORE_IMAGE_H
#define STORE_IMAGE_H

#include "store/store.h"

struct image_entry {
    uint64_t number;
    size_t message;
    const uint32_t *identifiers;
    uint32_t identifier_count;
    uint8_t qos;
    bool retain;
    bool received;
};

struct image_queue {
    struct store_queue queue;
    uint64_t sent_end; /* the highest given to store_mark_sent */
    struct store_subscription *subscriptions;
    size_t subscription_count;
    struct image_entry *entries; /* by rising number */
    size_t entry_count;
    uint16_t *inbound_ids;
    size_t inbound_count;
};

/* A delayed message under its id, or a will under its key. */
struct image_timed {
    uint64_t id;
    uint64_t due_at;
    size_t message;
};

struct store_image {
    struct message_content *messages; /* each once, however many queues hold it; none unused */
    size_t message_count;
    struct image_queue *queues;
    size_t queue_count;
    size_t *retained;
    size_t retained_count;
    struct image_timed *delayed; /* by rising id */
    size_t delayed_count;
    struct image_timed *wills; /* by rising id */
    size_t will_count;
    uint64_t highest_id; /* no key or delay id in the folder is above this */
};

void store_image_free(struct store_image *image);

#endif

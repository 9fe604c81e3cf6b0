/* A store's image copied into plain arrays, in which a test can look things up by index. */
#ifndef SUPPORT_FLAT_IMAGE_H
#define SUPPORT_FLAT_IMAGE_H

#include "store/image.h"

struct flat_queue {
    struct store_queue queue;
    uint64_t sent_end;
    struct store_subscription *subscriptions;
    size_t subscription_count;
    struct image_entry *entries;
    size_t entry_count;
    uint16_t *inbound_ids;
    size_t inbound_count;
};

/* Its spans last as long as `source`. */
struct flat_image {
    struct store_image *source;
    struct message_content *messages; /* by the source's indexes */
    size_t message_count;             /* how many of those something holds */
    struct flat_queue *queues;
    size_t queue_count;
    const struct image_held *retained;
    size_t retained_count;
    const struct image_held *delayed;
    size_t delayed_count;
    const struct image_held *wills;
    size_t will_count;
};

/* In scratch memory. */
struct flat_image *flat_image_of(struct store_image *source);

#endif

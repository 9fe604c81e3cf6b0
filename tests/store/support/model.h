/* The reference for the store: a small world in plain arrays. Each thing in it is a fingerprint of
 * its contents, or 0 if it is absent, so two worlds can be compared with memcmp. */
#ifndef SUPPORT_MODEL_H
#define SUPPORT_MODEL_H

#include "harness/random.h"
#include "support/flat_image.h"

enum {
    MODEL_KEYS = 5, /* keys and delay ids run from 1; slot 0 stays empty */
    MODEL_NAMES = 4,
    MODEL_NUMBERS = 24,
};

struct model_queue {
    uint64_t facts;
    uint64_t sent_end;
    uint64_t subscriptions[MODEL_NAMES];
    uint64_t inbound_ids[MODEL_NAMES];
    uint64_t entries[MODEL_NUMBERS];
    uint64_t received[MODEL_NUMBERS];
};

struct model {
    struct model_queue queues[MODEL_KEYS];
    uint64_t retained[MODEL_NAMES];
    uint64_t delayed[MODEL_KEYS];
    uint64_t wills[MODEL_KEYS];
};

/* Some steps use a message of an earlier step again, so that the store can point back to it. Call
 * this after opening a store, which knows nothing of where an earlier one wrote those. */
void model_forget_messages(void);

/* Makes one random change to both the model and the store, and returns its position. Many changes
 * name something that is not there. */
uint64_t model_step(struct model *model, struct store *store, struct random *random);

/* Also fails the test if the image breaks a rule of image.h. */
struct model model_of(const struct flat_image *image);

bool model_equals(const struct model *a, const struct model *b);

#endif

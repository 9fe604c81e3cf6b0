/* Where a message goes that the far side keeps rejecting: to $bridge/rejected/TOPIC, which the work
 * queue $share/rejected/$bridge/rejected/# keeps until somebody comes for it. */
#ifndef BRIDGE_DEAD_LETTER_H
#define BRIDGE_DEAD_LETTER_H

#include "bridge/link.h"

#include <stdatomic.h>

enum {
    DEAD_LETTER_REMEMBERED_TOPICS = 256,
};

struct dead_letter {
    struct link keeper; /* joins the queue with a stored session and leaves, so that it exists */
    void (*stored)(struct dead_letter *dead_letter);
    uint64_t topic_hashes[DEAD_LETTER_REMEMBERED_TOPICS];
    _Atomic uint64_t count;
};

/* `stored` is called when a message has been put aside for good. */
void dead_letter_start(struct dead_letter *dead_letter, const struct link *remote,
                       void (*stored)(struct dead_letter *dead_letter));

/* One at a time. Returns false if there is no room for it. */
bool dead_letter_put(struct dead_letter *dead_letter, const struct message_content *message);

/* Whether a message with this topic was put aside lately. */
bool dead_letter_knows(const struct dead_letter *dead_letter, struct span topic);

#endif

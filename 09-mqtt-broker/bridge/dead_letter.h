/* A dead letter is a message that the remote broker will not take. So that it does not hold up the
 * others, it is published on our broker to $bridge/rejected/TOPIC. The work queue
 * $share/rejected/$bridge/rejected/# keeps it there until somebody takes it. */
#ifndef BRIDGE_DEAD_LETTER_H
#define BRIDGE_DEAD_LETTER_H

#include "bridge/link.h"

#include <stdatomic.h>

enum {
    DEAD_LETTER_REMEMBERED_TOPICS = 256,
};

struct dead_letter {
    /* A work queue exists only while it has a member. So this client joins it with a stored
     * session, and then disconnects. */
    struct link keeper;
    void (*stored)(struct dead_letter *dead_letter);
    uint64_t topic_hashes[DEAD_LETTER_REMEMBERED_TOPICS];
    bool was_full;
    _Atomic uint64_t count;
};

/* `stored` is called whenever a dead letter is safely in the queue. */
void dead_letter_start(struct dead_letter *dead_letter, const struct link *remote,
                       void (*stored)(struct dead_letter *dead_letter));

/* Wait for `stored` before putting the next one. Returns false if there is no room for it. */
bool dead_letter_put(struct dead_letter *dead_letter, const struct message_content *message,
                     const char *cause);

/* Whether one of the latest dead letters had this topic. */
bool dead_letter_knows(const struct dead_letter *dead_letter, struct span topic);

#endif

/* The sessions and shared groups of one loop that have lost messages most recently. An entry
 * outlasts its session, so that an operator can still see whose the dropped messages were.
 *
 * It starts from zeroed memory, and belongs to one loop. */
#ifndef CORE_STATE_DROP_HISTORY_H
#define CORE_STATE_DROP_HISTORY_H

#include "base/span.h"

enum {
    DROP_HISTORY_ENTRIES = 64,
    DROP_HISTORY_NAME_SIZE = 200,
};

/* One loss of one or more messages. */
struct drop {
    struct span name; /* a client id, or a group's name */
    uint64_t hash;    /* of the name */
    uint64_t count;
    const char *cause; /* a string constant */
};

struct drop_entry {
    uint64_t hash;
    uint64_t count;
    uint64_t last_at;
    const char *cause; /* of the latest loss */
    size_t name_length;
    uint8_t name[DROP_HISTORY_NAME_SIZE]; /* the front of a longer one */
};

struct drop_history {
    struct drop_entry entries[DROP_HISTORY_ENTRIES];
    size_t count;
};

/* Adds to the name's entry. In a full history, a new name takes the place of the stalest one. */
void drop_history_add(struct drop_history *history, struct drop drop, uint64_t now);

#endif

/* The stored sessions that have ended while the disk may not know it yet. A CONNACK that tells such
 * a client "no session" has to wait, or a crash would bring the session back. One for each loop. */
#ifndef CORE_STATE_TOMBSTONES_H
#define CORE_STATE_TOMBSTONES_H

#include "base/span.h"
#include "base/table.h"
#include "reactor/list.h"

struct worker;

struct endings {
    struct table by_client_id;
    struct list by_position;
};

/* `position` is that of the record which ends the session. */
void endings_add(struct worker *worker, struct span client_id, uint64_t position);
bool endings_are_pending(struct worker *worker, struct span client_id);
void endings_free(struct endings *endings);

#endif

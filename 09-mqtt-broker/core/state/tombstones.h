/* A tombstone marks a stored session that has ended, until the disk knows that too.
 *
 * Suppose that a client ends its stored session, connects again, and is told "no session present".
 * If the broker crashed before the end was on disk, the old session would come back. So that
 * CONNACK waits for the disk while the client id has a tombstone.
 *
 * Each loop has its own. A position is a place in the store's log. */
#ifndef CORE_STATE_TOMBSTONES_H
#define CORE_STATE_TOMBSTONES_H

#include "base/span.h"
#include "base/table.h"
#include "reactor/list.h"

struct tombstones {
    struct table by_client_id;
    struct list by_position;
};

void tombstones_init(struct tombstones *tombstones);
void tombstones_free(struct tombstones *tombstones);

/* `position` is that of the record which ends the session. Positions must rise. */
void tombstones_add(struct tombstones *tombstones, struct span client_id, uint64_t position);

/* Removes those whose records are at or before `position`. */
void tombstones_forget_through(struct tombstones *tombstones, uint64_t position);

bool tombstones_have(const struct tombstones *tombstones, struct span client_id);

#endif

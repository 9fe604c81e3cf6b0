/* Has expired retained messages removed in the background (shard/sweep.h). The loops share the
 * table, so each watches the times of the messages that it put there, and the first loop also those
 * from the data folder. Functions are for the worker's own loop. */
#ifndef CORE_ROUTING_RETAINED_EXPIRY_H
#define CORE_ROUTING_RETAINED_EXPIRY_H

#include "core/shard/worker.h"

/* Says that a message which this loop has retained expires at this time, which is not 0. */
void retained_expiry_expect(struct worker *worker, uint64_t expires_at);

/* The caller must hold the table's lock. Removes a few expired messages now, if it finds any. */
void retained_expiry_make_room(struct worker *worker);

/* Looks at the whole table, once it has been restored from the data folder. */
void retained_expiry_review(struct worker *worker);

void retained_expiry_end(struct worker *worker);

#endif

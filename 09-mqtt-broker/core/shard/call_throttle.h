/* Backpressure for publishes that come from a call, such as ninemq_publish, and not from a client.
 *
 * A subscriber with a full queue slows a client down by withholding its PUBACKs
 * (session/backpressure.h). A caller has no connection, so we withhold its completions instead. All
 * the calls on one loop count as one publisher. Everything here runs on the worker's loop. */
#ifndef CORE_SHARD_CALL_THROTTLE_H
#define CORE_SHARD_CALL_THROTTLE_H

#include "core/shard/worker.h"
#include "reactor/channel.h"

/* What stands in a publication's `source` for the calls on this loop. It names no channel. */
struct channel_handle call_throttle_source(const struct worker *worker);
bool call_throttle_is_source(struct channel_handle source);

void call_throttle_add(struct worker *worker);
void call_throttle_remove(struct worker *worker);

/* If there is a throttle, returns true, and resumes the waiter when the last one has gone. */
bool call_throttle_holds(struct worker *worker, struct waiter *waiter);

#endif

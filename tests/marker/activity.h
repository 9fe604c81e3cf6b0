/* Whether a server is doing anything, as /proc tells it. A server that has ended is at rest. */
#ifndef MARKER_ACTIVITY_H
#define MARKER_ACTIVITY_H

#include "harness/deadline.h"
#include "harness/process.h"

/* Waits until no thread has wanted a CPU or the disk for this long, and returns true; or until the
 * server has used `spin_ms` of CPU, and so is taken to be spinning. */
bool activity_await_rest(struct process *server, int milliseconds, int spin_ms);

/* Call it again and again during one wait. True once the wait has lasted `milliseconds`, and the
 * server has rested through the last part of it or has spun. */
bool activity_is_hopeless(struct process *server, struct deadline wait, int milliseconds);

#endif

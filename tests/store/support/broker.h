/* The real broker on a data folder, and its stored clients. */
#ifndef SUPPORT_BROKER_H
#define SUPPORT_BROKER_H

#include "harness/harness.h"
#include "harness/peer.h"

#define NEVER_EXPIRES "session-expiry=4294967295"

/* With two loops, unless `flags`, which may be NULL, say otherwise. */
struct process *broker_start(const char *folder, const char *const *flags);

/* kill -9, and a new start. */
struct process *broker_crash(struct process *broker, const char *folder, const char *const *flags);

/* An MQTT 5 client whose session ends with its connection. */
struct peer *broker_visit(const struct process *broker);

/* An MQTT 5 client whose session is stored. The first expects it to be new, the second not. */
struct peer *broker_enrol(const struct process *broker, const char *id);
struct peer *broker_resume(const struct process *broker, const char *id);

/* Leaves a stored session behind that has this subscription, at QoS 2. */
void broker_leave_subscriber(const struct process *broker, const char *id, const char *filter);

/* Leaves a will with the text "gone" pending for so many seconds. */
void broker_leave_will(const struct process *broker, const char *id, const char *topic,
                       unsigned seconds);

/* Returns once all that the broker has done so far is on its disk. */
void broker_flush(const struct process *broker);

/* Wastes enough of the log for a compaction, and waits for the first log to go. */
void broker_compact(const struct process *broker, const char *folder);

#endif

/* Makes the remote broker's retained messages under the up filters agree with ours.
 *
 * Usually the queue does that, since it carries every change. A repair is needed only when the
 * remote broker has lost our session, when a retained message was dropped by a full queue or has
 * expired unsent, and after our own start. The uplink keeps an index of what the remote broker
 * retains. A repair compares it with our broker, and sends just the differences.
 *
 * After a start that index is empty. If it can, the bridge then fills it by an audit: it subscribes
 * to its own up filters for a moment, and notes what the remote broker replays. Other brokers may
 * publish under the same filters. So a message that we no longer have is cleared there only if it
 * carries the uplink's mark. */
#ifndef BRIDGE_UP_SYNC_H
#define BRIDGE_UP_SYNC_H

#include "bridge/replay_wait.h"
#include "bridge/retained_scan.h"
#include "bridge/uplink.h"

enum {
    UP_AUDIT_IDENTIFIER = 1, /* of the audit's subscriptions */
};

struct up_sync {
    struct uplink *uplink;
    struct retained_scan scan;
    struct replay_wait audit;
    struct timer timer;
    uint32_t audit_attempts;
    bool has_audited;
    bool trusts_queue; /* with no audit, we assume that what we retain at QoS 1 or 2 went up */
    bool needs_repair;
    uint32_t postponements;
    uint64_t drops_seen;
    size_t entries_left; /* in the repair that is under way */
    size_t entries_seen; /* how many the index had a second ago */
};

/* `has_kept_queues` says that the queue of every up filter was in the data folder. */
void up_sync_init(struct up_sync *sync, struct uplink *uplink, bool has_kept_queues);

/* What happens on the remote link. It is connected at the CONNACK, and ready after that. */
void up_sync_remote_connected(struct up_sync *sync);
void up_sync_remote_ready(struct up_sync *sync);
void up_sync_remote_lost(struct up_sync *sync);

/* The remote broker has granted the audit's subscriptions. */
void up_sync_audit_granted(struct up_sync *sync);

/* Takes a message that carries UP_AUDIT_IDENTIFIER. */
void up_sync_audit_message(struct up_sync *sync, const struct message_content *message);

/* After the loop has ended. */
void up_sync_free(struct up_sync *sync);

#endif

/* Makes our retained messages under the down filters agree with the remote broker's, at each
 * connection. It takes three steps:
 *
 * 1. Index the copies that our broker holds.
 * 2. Subscribe. The remote broker replays all that it retains. A replayed message that equals our
 *    copy is not forwarded, so an ordinary reconnection repeats nothing.
 * 3. When the replay is over, clear each copy that was not in it.
 *
 * MQTT 3.1.1 takes RETAIN off every message that is not part of a replay. A copy could then not
 * follow later changes. So with that version we keep no copies, and step 3 clears them all. */
#ifndef BRIDGE_DOWN_SYNC_H
#define BRIDGE_DOWN_SYNC_H

#include "bridge/replay_wait.h"
#include "bridge/retained_index.h"
#include "bridge/retained_scan.h"
#include "bridge/topics.h"

enum {
    /* The down subscriptions' identifiers begin here. Those below are free for other uses. */
    DOWN_FIRST_IDENTIFIER = 2,
};

struct down_sync {
    struct link *local;
    struct link *remote;
    const struct topics *topics;
    struct retained_index copies; /* empty except during the three steps */
    struct retained_scan scan;
    struct replay_wait replay;
    struct timer timer;
    uint32_t identifier; /* of this connection's subscriptions */
    bool is_comparing;
};

void down_sync_init(struct down_sync *sync, struct link *local, struct link *remote,
                    const struct topics *topics);

/* Both links must be connected. It ends in a SUBSCRIBE on the remote link. */
void down_sync_start(struct down_sync *sync);

/* Call it for each message that comes down, with the local topic. Returns false for a replayed
 * message that our subscribers have had already. */
bool down_sync_is_news(struct down_sync *sync, const struct incoming *message);

/* Whether the remote broker may have queued this message while we were away. */
bool down_sync_may_be_from_outage(const struct down_sync *sync, const struct incoming *message);

/* Call it when either link is lost. */
void down_sync_stop(struct down_sync *sync);

/* After the loop has ended. */
void down_sync_free(struct down_sync *sync);

#endif

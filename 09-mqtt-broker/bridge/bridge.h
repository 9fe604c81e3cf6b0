/* Forwards chosen topics up to another broker or cluster, and commands down from it
 * (notes/bridge.md).
 *
 *     our broker --- uplink's local link --> uplink ---+
 *                                                      +--- remote link --- the far side
 *     our broker <-- downlink's local link -- downlink +
 *
 * To our own broker the bridge is just a client. Its queue is an ordinary shared group with a
 * stored member, so the store, the limits and the refusals are the broker's own. Each side's
 * message is acknowledged only once the other side has acknowledged it. It all runs on the first
 * worker's loop. */
#ifndef BRIDGE_BRIDGE_H
#define BRIDGE_BRIDGE_H

#include "core/shard/broker.h"

struct bridge;

struct bridge_status {
    const char *address; /* the one that it is connected to; NULL while it is not */
    uint64_t sent_up;
    uint64_t sent_down;
    uint64_t set_aside;
};

/* Main thread, before clients can connect; returns once messages for the far side are being queued.
 * *bridge is NULL if the settings have no bridge. Returns 0, or logs the cause and returns a
 * negative errno. */
int bridge_start(struct bridge **bridge, struct broker *broker);

/* Any thread. */
struct bridge_status bridge_status(const struct bridge *bridge);

/* After the loops have ended. Takes NULL. */
void bridge_free(struct bridge *bridge);

#endif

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

#include "include/bridge_status.h"
#include "include/broker.h"

/* The bridge's client ids and shared groups start with this. The core keeps such names for it. */
#define BRIDGE_PREFIX "$bridge"

/* Main thread, before clients can connect; returns once messages for the far side are being queued.
 * *bridge is NULL if the settings have no bridge. Returns 0, or logs the cause and returns a
 * negative errno. */
int bridge_start(struct bridge **bridge, struct broker *broker);

/* Takes NULL. */
struct bridge_watch bridge_watch(const struct bridge *bridge);

/* After the loops have ended. Takes NULL. */
void bridge_free(struct bridge *bridge);

#endif

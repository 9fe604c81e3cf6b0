/* Forwards chosen topics up to a remote broker or cluster, and other topics down from it. The
 * manual is notes/bridge.md.
 *
 *     our broker --- local link --> uplink ---+
 *                                             +--- remote link --- the remote broker
 *     our broker <-- local link -- downlink --+
 *
 * To our own broker the bridge is just a client. Its queue is an ordinary shared group with a
 * stored member, so it needs no store and no limits of its own. The bridge acknowledges a message
 * to one broker only when the other broker has acknowledged it.
 *
 * Forwarding alone cannot keep retained messages right, because a broker may miss a change or lose
 * its data. up_sync.h and down_sync.h repair that.
 *
 * Everything runs on the first worker's loop, except the lookup of a host name. */
#ifndef BRIDGE_BRIDGE_H
#define BRIDGE_BRIDGE_H

#include "bridge/names.h"
#include "include/bridge_status.h"
#include "include/broker.h"

/* Call it on the main thread, before clients can connect. It returns when the bridge's queues
 * exist, so that no client's message can miss them. *bridge is NULL if the settings have no bridge.
 * Returns 0, or logs the cause and returns a negative errno. */
int bridge_start(struct bridge **bridge, struct broker *broker);

/* `bridge` may be NULL. */
struct bridge_watch bridge_watch(const struct bridge *bridge);

/* Call it after the loops have ended, and before broker_free. `bridge` may be NULL. */
void bridge_free(struct bridge *bridge);

#endif

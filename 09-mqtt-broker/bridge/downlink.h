/* Forwards messages from the remote broker to ours. It has no queue. A message keeps its packet id
 * on the local link, and our broker's PUBACK is passed back as the bridge's own. If our broker is
 * slow, the downlink stops reading the remote link. */
#ifndef BRIDGE_DOWNLINK_H
#define BRIDGE_DOWNLINK_H

#include "bridge/down_sync.h"

struct downlink {
    struct link local; /* the owner opens it, and sets its `connected` and `lost` */
    struct link *remote;
    const struct topics *topics;
    struct down_sync sync;
    uint64_t drops;
    _Atomic uint64_t sent;
};

void downlink_init(struct downlink *downlink, struct link *remote, const struct topics *topics);
void downlink_forward(struct downlink *downlink, const struct incoming *message);

#endif

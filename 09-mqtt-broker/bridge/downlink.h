/* From the far side to our broker. It holds nothing: a message keeps its packet id on the local
 * link, and our broker's PUBACK is passed back as the bridge's own. */
#ifndef BRIDGE_DOWNLINK_H
#define BRIDGE_DOWNLINK_H

#include "bridge/link.h"

struct downlink {
    struct link local; /* opened before the remote link; its `ready` and `lost` are the owner's */
    struct link *remote;
    _Atomic uint64_t sent;
};

void downlink_init(struct downlink *downlink, struct link *remote);
void downlink_forward(struct downlink *downlink, const struct packet *packet);

#endif

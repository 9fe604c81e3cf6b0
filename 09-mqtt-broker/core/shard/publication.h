/* One message on its way through one loop's subscribers. Routing makes it, and passes it down to
 * each session and shared group that matches. */
#ifndef CORE_SHARD_PUBLICATION_H
#define CORE_SHARD_PUBLICATION_H

#include "core/shard/persist.h"
#include "reactor/channel.h"

struct publication {
    struct message *message;

    /* For the No Local option. It is NULL on every loop but the publisher's. */
    const struct session *publisher;

    /* The connection that a full queue throttles, or a call_throttle_source. It is zeroed if there
     * is nobody to throttle. */
    struct channel_handle source;

    /* Each stored queue that takes the message adds itself here. */
    struct placements placements;
};

#endif

/* Waits for the end of a replay. A broker answers a SUBSCRIBE by replaying its retained messages,
 * but MQTT does not mark the last one. So we take the replay to be over when a second has passed
 * with no replayed message, and a ping has shown that the connection was working in that second.
 *
 * A replay may be queued behind other messages, which the answer to a ping overtakes. So those
 * messages keep the wait going too. */
#ifndef BRIDGE_REPLAY_WAIT_H
#define BRIDGE_REPLAY_WAIT_H

#include "bridge/link.h"

/* Start from zeroed memory, and set the first two fields. */
struct replay_wait {
    struct link *remote;
    void (*done)(struct replay_wait *wait);
    struct timer timer;
    uint32_t rounds;
    bool has_heard; /* the owner sets this for each replayed message, or one that may precede it */
};

/* Call it after the SUBSCRIBE. Cancel it when the link is lost. */
void replay_wait_start(struct replay_wait *wait);
void replay_wait_cancel(struct replay_wait *wait);

#endif

/* One client that makes trouble while others are measured. It has a thread of its own, so that its
 * blocking calls never delay the generator.
 *
 * INTERFERENCE_SLOW sends the word "slow" to an echo server, waits for it, and rests as long again.
 * INTERFERENCE_FLOOD sends a broker bursts of tiny messages that nobody subscribes to. They cost
 * far more to parse than to send, so the server's socket never runs dry during a burst. */
#ifndef INTERFERER_H
#define INTERFERER_H

#include "engine/crowd.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    INTERFERER_BURST_MS = 500
};

struct interferer {
    enum interference kind;
    struct client client;
    pthread_t thread;
    atomic_bool stopping;
    int error;
};

/* Each returns 0 or one of client.h's errors, and does nothing for a load without an interferer. */
int interferer_start(struct interferer *interferer, const struct venue *venue);
int interferer_stop(struct interferer *interferer);

#endif

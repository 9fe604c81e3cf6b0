/* What the processes of a soak share. The first process starts the broker, disturbs it and measures
 * it. In each round it forks a model, a bystander and a few loads, which are the clients. */
#ifndef SOAK_WORLD_H
#define SOAK_WORLD_H

#include "harness/harness.h"
#include "harness/peer.h"

#include <stdatomic.h>

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    QUOTA_EXCEEDED = 0x97,
};

#define SOAK_USER "soak"
#define SOAK_PASSWORD "secret"

struct world {
    size_t limit; /* the broker's --max-memory */
    uint16_t port, ws_port, proxy_port, http_port;
    uint16_t far_port; /* of a second broker, at the other end of the bridge */

    unsigned round;
    bool may_fill_memory; /* with acknowledged data, so that the broker is right to refuse more */

    atomic_uint ready;    /* how many of the model and the bystander have their sessions */
    atomic_bool is_calm;  /* the round's loads and disturbances are over */
    atomic_uint restarts; /* each of these two is odd while one is under way */
    atomic_uint pauses;

    _Atomic int64_t longest_wait_ms; /* the bystander's, in this round */
    atomic_size_t delivered;         /* by the model's count, in all rounds */
};

/* In memory that a fork shares. */
extern struct world *world;

/* Each is the whole life of one process, which fails if the broker breaks a promise. */
void model_run(struct random *random);
void bystander_run(struct random *random);

#endif

/* What the bridge tells the dashboard. The two are separate features, and neither includes the
 * other: main.c gets a watch from the one, and hands it to the other. */
#ifndef INCLUDE_BRIDGE_STATUS_H
#define INCLUDE_BRIDGE_STATUS_H

#include <stdint.h>

struct bridge;

struct bridge_status {
    const char *address; /* of the remote broker that it is connected to, or NULL */
    uint64_t sent_up;
    uint64_t sent_down;
    uint64_t dead_letters;
};

struct bridge_watch {
    const struct bridge *bridge;                                 /* NULL if there is none */
    struct bridge_status (*status)(const struct bridge *bridge); /* any thread may call it */
};

#endif

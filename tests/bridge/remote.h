/* A real broker bridges "up" and "down" to a socket that the test answers by hand. */
#ifndef BRIDGE_REMOTE_H
#define BRIDGE_REMOTE_H

#include "harness/harness.h"

#include <criterion/criterion.h>

struct remote {
    int listener;
    const char *address;
};

struct remote remote_listen(void);

/* `flags` may be NULL. */
struct process *start_bridge(struct remote remote, const char *const *flags);

/* The two halves of the remote broker's handshake, and both together. Each returns the bridge. */
struct device *accept_connect(struct remote remote);
struct device *welcome(struct device *bridge);
struct device *accept_bridge(struct remote remote);

/* Publishes at QoS 1 in MQTT 5, and returns the PUBACK's reason code. */
uint8_t offer(struct device *device, const char *topic, const char *text);

/* Expects this message at QoS 1, and acknowledges it. */
void take(struct device *device, const char *topic, const char *text);

#endif

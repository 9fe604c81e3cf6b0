/* A real broker bridges "up" and "down" to a socket, on which the test plays the remote broker. */
#ifndef BRIDGE_REMOTE_H
#define BRIDGE_REMOTE_H

#include "harness/harness.h"

#include <criterion/criterion.h>

struct remote {
    int listener;
    const char *address;
};

/* What the remote broker says to a CONNECT. Zero is MQTT 5 and a new session. */
struct greeting {
    bool speaks_only_3_1_1;
    bool session_present;
    bool has_identifiers;   /* without subscription identifiers, the bridge makes no audit */
    const char *properties; /* more of them, in hex */
};

/* A SUBSCRIBE from the bridge. */
struct subscription {
    const char *filter; /* its first */
    uint8_t options;
    struct wire *properties; /* a message must carry these to be taken for this subscription's */
};

struct remote remote_listen(void);

/* `flags` may be NULL. The second has no topics but those in `flags`. */
struct process *start_bridge(struct remote remote, const char *const *flags);
struct process *start_bare_bridge(struct remote remote, const char *const *flags);

/* The steps of the remote broker's handshake. */
struct device *accept_connect(struct remote remote);
void send_connack(struct device *bridge, struct greeting greeting);
struct subscription grant(struct device *bridge);

/* The first two steps, with a fall back to 3.1.1 if the greeting needs one. */
struct device *greet(struct remote remote, struct greeting greeting);

/* The last two steps and all three, with the zero greeting. Each returns the bridge. */
struct device *welcome(struct device *bridge);
struct device *accept_bridge(struct remote remote);

/* Answers the bridge's next ping, and lets a quiet second pass on the fake clock. */
void pass_a_quiet_second(struct device *bridge);

struct device *connect_v5(const struct process *broker, const char *id);
struct wire *properties_of(const char *hex);
struct wire_message retained(const char *topic, const char *text);

/* Publishes at QoS 1 in MQTT 5, and returns the PUBACK's reason code. */
uint8_t offer(struct device *device, const char *topic, const char *text);

/* Expects this message at QoS 1, acknowledges it, and returns it. */
struct wire_message take(struct device *device, const char *topic, const char *text);

/* Expects this message, and answers with this reason code. */
void refuse(struct device *bridge, const char *topic, const char *text, uint8_t reason);

/* Fails unless a new subscriber to `filter` gets this one retained message, or none for NULL. */
void expect_retained(const struct process *broker, const char *filter, const char *text);

#endif

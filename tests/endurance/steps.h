/* Small steps that this suite's tests of the broker share. */
#ifndef ENDURANCE_STEPS_H
#define ENDURANCE_STEPS_H

#include "harness/fake_clock.h"
#include "harness/harness.h"
#include "harness/peer.h"

#include <criterion/criterion.h>

enum {
    KIB = 1024,
    HOUR_MS = 3600 * 1000,
    QUOTA_EXCEEDED = 0x97,
};

/* Each connects at level 5: with a new session, or with one that outlasts the connection. */
struct peer *visit(const struct process *broker);
struct peer *resume(const struct process *broker, const char *id);

/* Leaves `count` sessions behind, "away-0" and so on, each subscribed to `filter` at QoS 1. */
void leave_sessions(const struct process *broker, size_t count, const char *filter);

/* The code of the CONNACK that a new client gets. */
uint8_t knock(const struct process *broker);

/* A QoS 1 message with a payload of this length. */
struct wire_message sized(const char *topic, size_t length, const char *properties);

/* Sends `count` of a message in one write. The second waits for the answers to them, and returns
 * how many say yes. */
void send_burst(struct peer *peer, struct wire_message message, size_t count);
size_t count_accepted(struct peer *peer, size_t count);

#endif

/* The limits on which a client is let in, and the CONNACK that tells it them. It runs on the loop
 * that the connection is on. */
#ifndef CORE_PROTOCOL_CONNACK_H
#define CORE_PROTOCOL_CONNACK_H

#include "core/client/connection.h"
#include "core/shard/commit.h"

enum {
    ASSIGNED_ID_SIZE = sizeof "auto0123456789abcdef",
};

/* Whether the client's Maximum Packet Size has room for the CONNACK. Any other packet that is too
 * large may be left unsent [MQTT-3.1.2-25], but a client must get this one [MQTT-3.2.0-1]. */
bool connack_fits(const struct connect *connect, const struct limits *limits);

/* Sets the connection's window and keep-alive. */
void connack_agree_on_limits(struct connection *connection, const struct connect *connect);

/* Accepts the client, once the condition is met. */
void connack_send(struct connection *connection, const struct connect *connect,
                  bool id_was_assigned, bool resumed, struct ack_condition condition);

#endif

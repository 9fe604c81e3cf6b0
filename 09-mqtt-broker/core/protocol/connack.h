/* The terms on which a client is let in, and the CONNACK that states them. The connection's loop
 * only. */
#ifndef CORE_PROTOCOL_CONNACK_H
#define CORE_PROTOCOL_CONNACK_H

#include "core/client/connection.h"

enum {
    ASSIGNED_ID_SIZE = sizeof "auto0123456789abcdef",
};

/* Whether the client's Maximum Packet Size has room for it. Any other packet may be left unsent
 * [MQTT-3.1.2-25], but not this one [MQTT-3.2.0-1]. */
bool connack_fits(const struct connect *connect, const struct limits *limits);

/* Sets the connection's window and keep-alive. */
void connack_agree_on_limits(struct connection *connection, const struct connect *connect);

/* Accepts the client, once the receipt is in. */
void connack_send(struct connection *connection, const struct connect *connect,
                  bool id_was_assigned, bool resumed, struct receipt receipt);

#endif

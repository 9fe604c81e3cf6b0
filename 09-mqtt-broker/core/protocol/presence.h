/* Tells the program's online and offline hooks that a client has come or gone. All connections with
 * one client id end up on the same loop, and an old one is closed before a new one is attached.
 * That is why the two hooks take turns for each id, with no lock. Owner loop only. */
#ifndef CORE_PROTOCOL_PRESENCE_H
#define CORE_PROTOCOL_PRESENCE_H

#include "core/client/connection.h"

/* For both, the connection must have its session. */
void presence_online(const struct connection *connection);
void presence_offline(const struct connection *connection, struct fault why);

#endif

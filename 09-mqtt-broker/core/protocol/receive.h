/* What the broker does with each packet that follows the CONNECT. Owner loop only. */
#ifndef CORE_PROTOCOL_RECEIVE_H
#define CORE_PROTOCOL_RECEIVE_H

#include "core/client/connection.h"

/* Acts on a packet that has just been read, or defers it (defer.h). */
void receive_packet(struct connection *connection, const struct packet *packet);

/* Acts on a PUBLISH, PUBREL, SUBSCRIBE, UNSUBSCRIBE or DISCONNECT whose turn has come. */
void receive_in_order(struct connection *connection, const struct packet *packet);

#endif

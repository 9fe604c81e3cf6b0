/* A client's SUBSCRIBE and UNSUBSCRIBE (MQTT 5.0, sections 3.8 and 3.10). Owner loop only. */
#ifndef CORE_PROTOCOL_SUBSCRIBE_H
#define CORE_PROTOCOL_SUBSCRIBE_H

#include "core/client/connection.h"

void subscribe_receive(struct connection *connection, const struct packet *packet);
void subscribe_receive_unsubscribe(struct connection *connection, const struct packet *packet);

#endif

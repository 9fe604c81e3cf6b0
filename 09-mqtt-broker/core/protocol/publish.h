/* A client's PUBLISH, and for QoS 2 its PUBREL: check the message, hand it to routing, and answer
 * (MQTT 5.0, sections 3.3 to 3.7). Owner loop only. */
#ifndef CORE_PROTOCOL_PUBLISH_H
#define CORE_PROTOCOL_PUBLISH_H

#include "core/client/connection.h"

void publish_receive(struct connection *connection, const struct packet *packet);
void publish_receive_pubrel(struct connection *connection, uint16_t id);

/* For a connection that has closed. No PUBLISH of it may still be in hand, since its topic could
 * point into an alias. */
void publish_forget_aliases(struct connection *connection);

/* Whether the message fits under --max-memory, with its place in every subscriber's queue. */
bool publish_has_room_for(struct worker *worker, const struct message_content *content);

#endif

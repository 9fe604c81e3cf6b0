/* SUBSCRIBE and UNSUBSCRIBE (sections 3.8 and 3.10), for one session. Home loop only. */
#ifndef CORE_PROTOCOL_SUBSCRIBE_H
#define CORE_PROTOCOL_SUBSCRIBE_H

#include "core/client/connection.h"

void subscribe_receive(struct connection *connection, const struct packet *packet);
void subscribe_receive_unsubscribe(struct connection *connection, const struct packet *packet);

/* Adds or replaces a subscription, in memory only, with no check and no retained messages. */
struct subscription *subscribe_put(struct session *session,
                                   const struct store_subscription *request);

void subscribe_remove_all(struct session *session);

#endif

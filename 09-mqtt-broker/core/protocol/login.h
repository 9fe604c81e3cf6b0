/* From CONNECT to CONNACK: check the packet, check the password on the business pool, move the
 * channel to the client id's home loop, and there take over or make the session. Reading is paused
 * throughout, so packets that were sent behind the CONNECT simply wait. */
#ifndef CORE_PROTOCOL_LOGIN_H
#define CORE_PROTOCOL_LOGIN_H

#include "core/client/connection.h"

/* The first packet, or what was wrong with it. */
void login_begin(struct connection *connection, const struct packet *packet, struct fault fault);

/* On the home loop. */
void login_arrived(struct connection *connection);

void login_free(struct login *login); /* takes NULL */

#endif

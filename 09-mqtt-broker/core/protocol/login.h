/* From CONNECT to CONNACK, in four steps:
 *
 *  1. Check the packet.
 *  2. Ask the authenticate hook, which may take long to answer (authenticate.h).
 *  3. Move the channel to the loop that owns the client id.
 *  4. There, close any older connection with that id, and resume or make the session.
 *
 * Reading is paused all the while, so packets that were sent behind the CONNECT simply wait. */
#ifndef CORE_PROTOCOL_LOGIN_H
#define CORE_PROTOCOL_LOGIN_H

#include "core/client/connection.h"

/* Steps 1 to 3. It takes the connection's first packet, and the decoder's fault with it, if any. */
void login_begin(struct connection *connection, const struct packet *packet, struct fault fault);

/* Step 4, once the channel has arrived on its owner loop. */
void login_arrived(struct connection *connection);

/* The memory that a login holds while it waits. */
size_t login_size(const struct login *login);

/* Frees the connection's login, if it has one. A close does this, so whoever may have closed the
 * connection must not touch its login afterwards. */
void login_end(struct connection *connection);

#endif

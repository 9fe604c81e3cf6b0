/* A client's SUBSCRIBE and UNSUBSCRIBE (MQTT 5.0, sections 3.8 and 3.10). Owner loop only. */
#ifndef CORE_PROTOCOL_SUBSCRIBE_H
#define CORE_PROTOCOL_SUBSCRIBE_H

#include "core/client/connection.h"

/* Takes either packet. One may hold a hundred thousand filters, so this does only a first slice of
 * them. If more are left, they become the connection's filter job (client/waiting.h). */
void subscribe_receive(struct connection *connection, const struct packet *packet);

/* Does the next slice of the filter job. The last one answers the packet, or closes. */
void subscribe_continue(struct connection *connection);

/* The memory that the connection's filter job takes, or 0. */
size_t subscribe_job_size(const struct connection *connection);

#endif

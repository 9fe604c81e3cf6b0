/* The handler for a listener that stands behind a proxy. It reads the PROXY header, records the
 * address in it as the channel's peer, and removes itself from the pipeline. Runs on the channel's
 * loop.
 *
 * On bad input it only fires an error. The MQTT handlers after it close the connection, and they
 * also enforce --connect-timeout. */
#ifndef TRANSPORT_PROXY_PROXY_H
#define TRANSPORT_PROXY_PROXY_H

#include "reactor/pipeline.h"

/* Call it before adding any other handler. */
void proxy_add_handler(struct channel *channel);

#endif

/* The handler for a listener that stands behind a proxy. It reads the PROXY header, makes the
 * address in it the channel's peer, and leaves the pipeline. It fires an error on bad input, and
 * leaves the closing, and the limit on time, to the handlers behind it. Runs on the channel's
 * loop. */
#ifndef TRANSPORT_PROXY_PROXY_H
#define TRANSPORT_PROXY_PROXY_H

#include "reactor/pipeline.h"

/* Call it before adding any other handler. */
void proxy_add_handler(struct channel *channel);

#endif

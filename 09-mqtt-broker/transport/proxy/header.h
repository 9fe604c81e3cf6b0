/* The header of HAProxy's PROXY protocol, versions 1 and 2, which a proxy sends at the start of
 * a connection to tell us its client's address. No state, no allocation, no system calls. */
#ifndef TRANSPORT_PROXY_HEADER_H
#define TRANSPORT_PROXY_HEADER_H

#include "base/span.h"
#include "reactor/channel.h"

struct proxy_header {
    size_t length;                   /* 0 while the header has not all arrived */
    char peer[CHANNEL_ADDRESS_SIZE]; /* "ADDR:PORT"; empty if the proxy names no TCP client */
};

/* Reads the header at the front of `input`. Returns NULL, or the rule that is broken. */
const char *proxy_header_read(struct span input, struct proxy_header *header);

#endif

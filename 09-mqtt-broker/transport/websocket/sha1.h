/* SHA-1 (FIPS 180-4). The handshake uses it to show that the server understood the request; it
 * protects nothing. No state, no system calls. */
#ifndef TRANSPORT_WEBSOCKET_SHA1_H
#define TRANSPORT_WEBSOCKET_SHA1_H

#include "base/span.h"

enum {
    SHA1_SIZE = 20,
};

void sha1(struct span message, uint8_t digest[SHA1_SIZE]);

#endif

/* The broker does not speak TLS, but it recognises a client that does, so that the log can say why
 * that client cannot connect. No state, no system calls. */
#ifndef BASE_TLS_H
#define BASE_TLS_H

#include "base/span.h"

static const char tls_refusal[] =
    "the client speaks TLS, and this port does not; turn TLS off there, or put a TLS proxy here";

/* A TLS connection opens with a handshake record (type 0x16) whose major version is 3. */
static inline bool tls_starts(struct span input)
{
    return span_starts_with(input, span_of("\x16\x03"));
}

#endif

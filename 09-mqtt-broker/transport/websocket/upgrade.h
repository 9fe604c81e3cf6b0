/* WebSocket's opening handshake (RFC 6455, section 4.2): a request in, an answer out. No system
 * calls. */
#ifndef TRANSPORT_WEBSOCKET_UPGRADE_H
#define TRANSPORT_WEBSOCKET_UPGRADE_H

#include "base/text.h"
#include "include/settings.h"

/* Looks for a request at the front of `input`; *scanned is as for http_request_measure. While more
 * must come, *length is 0 and the result NULL. Otherwise it appends the HTTP answer, and either
 * sets *length and returns NULL, or returns the rule for which the request is refused. */
const char *upgrade_answer(struct span input, size_t *scanned, const struct settings *settings,
                           size_t *length, struct text *answer);

#endif

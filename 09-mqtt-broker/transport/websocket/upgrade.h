/* WebSocket's opening handshake (RFC 6455, section 4.2): a request in, an answer out. No system
 * calls. */
#ifndef TRANSPORT_WEBSOCKET_UPGRADE_H
#define TRANSPORT_WEBSOCKET_UPGRADE_H

#include "base/text.h"
#include "include/settings.h"

/* Which web pages may connect to one listener. */
struct origin_rules {
    struct string_list allowed; /* --ws-origin */
    bool needs_password;        /* no client gets in on this listener without one */
};

enum {
    UPGRADE_CAUSE_SIZE = 200,
};

/* The state of one handshake. Starts from zeroed memory. */
struct upgrade {
    size_t scanned;                 /* see http_request_measure */
    char cause[UPGRADE_CAUSE_SIZE]; /* holds the text of a refusal that names the origin */
};

/* Looks for a request at the front of `input`. There are three outcomes:
 *
 * - The request has not all arrived. *length is 0, `answer` is unchanged, and the result is NULL.
 * - It is accepted. *length is its length, `answer` gets the HTTP response, and the result is NULL.
 * - It is refused. `answer` gets the response, and the result says why. That text lasts as long as
 *   *upgrade does. */
const char *upgrade_answer(struct span input, struct upgrade *upgrade,
                           const struct origin_rules *rules, size_t *length, struct text *answer);

#endif

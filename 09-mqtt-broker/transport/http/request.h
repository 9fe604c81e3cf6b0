/* The head of an HTTP/1 request (RFC 9112): its first line and its fields. The spans point into
 * the input. WebSocket and the dashboard share it. No state, no system calls. */
#ifndef TRANSPORT_HTTP_REQUEST_H
#define TRANSPORT_HTTP_REQUEST_H

#include "base/span.h"

enum {
    HTTP_LONGEST_HEAD = 16 * 1024,
};

struct http_request {
    struct span method;
    struct span target;
    struct span version;
    struct span fields; /* every line with its CRLF */
};

/* Looks for the blank line that ends the head at the front of `input`. Sets *length to the head's
 * length, or to 0 if it has not all arrived. Returns NULL, or the rule that is broken.
 *
 * Set *scanned to 0 at first, and keep it between calls. It records how far the search has got, so
 * that a head sent one byte at a time is still searched only once. */
const char *http_request_measure(struct span input, size_t *scanned, size_t *length);

/* Parses a whole head, as found by http_request_measure. Returns NULL, or the broken rule. */
const char *http_request_parse(struct span head, struct http_request *request);

/* Counts the fields with this name, ignoring letter case. Sets *value to the value of the last
 * one, or to an empty span if there is none. */
size_t http_request_field(const struct http_request *request, const char *name, struct span *value);

/* Whether a field with this name has `item` in its comma-separated list, ignoring letter case. */
bool http_request_lists(const struct http_request *request, const char *name, const char *item);

bool http_equals_ignoring_case(struct span a, struct span b);

/* The value of a Host field without its port, and without the brackets of an IPv6 address. */
struct span http_host_name(struct span host);

/* True if the Host is a numeric address or localhost. Any other name belongs to somebody, who could
 * make it resolve to this machine so that a browser lets their page talk to us (DNS rebinding). */
bool http_host_is_fixed(struct span host);

#endif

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

/* Sets *length to that of the head at the front of `input`, or to 0 if more must come. *scanned
 * starts at 0 and is kept between calls, so that a head sent byte by byte is searched only once.
 * Returns NULL, or the rule that is broken. */
const char *http_request_measure(struct span input, size_t *scanned, size_t *length);

/* Parses a head that was measured. Returns NULL, or the rule that is broken. */
const char *http_request_parse(struct span head, struct http_request *request);

/* How many fields have this name, in any case. *value is the last one's, or empty. */
size_t http_request_field(const struct http_request *request, const char *name, struct span *value);

/* Whether a field of this name has `item`, in any case, in its comma-separated list. */
bool http_request_lists(const struct http_request *request, const char *name, const char *item);

bool http_equals_ignoring_case(struct span a, struct span b);

/* The value of a Host field without its port, and without the brackets of an IPv6 address. */
struct span http_host_name(struct span host);

/* True for a Host that nobody's DNS can point at us: an address, or localhost. */
bool http_host_is_fixed(struct span host);

#endif

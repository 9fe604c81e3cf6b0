#include "transport/http/request.h"

#include "base/address.h"
#include "base/text_file.h"
#include "base/tls.h"

#include <ctype.h>
#include <stdlib.h>

static bool is_token_byte(uint8_t byte)
{
    return isalnum(byte) || (byte != 0 && strchr("!#$%&'*+-.^_`|~", byte) != NULL);
}

static bool is_token(struct span text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (!is_token_byte(text.data[i]))
            return false;
    }
    return text.length > 0;
}

/* Each byte is checked as it arrives. A client that speaks TLS or plain MQTT would never send the
 * blank line that ends a head, and this way it is refused at once instead of timing out. */
const char *http_request_measure(struct span input, size_t *scanned, size_t *length)
{
    *length = 0;
    if (tls_starts(input))
        return tls_refusal;
    while (*scanned < input.length) {
        if (*scanned == HTTP_LONGEST_HEAD)
            return "an HTTP request's head must fit in 16 KiB";
        const size_t at = (*scanned)++;
        const uint8_t byte = input.data[at];
        if (iscntrl(byte) && byte != '\t' && byte != '\r' && byte != '\n')
            return "this port speaks plain HTTP, which has no control characters";
        /* An LF must come after every CR, and nowhere else. */
        if ((byte == '\n') != (at > 0 && input.data[at - 1] == '\r'))
            return "an HTTP line must end in CRLF";
        if (byte == '\n' && at >= 2 && input.data[at - 2] == '\n') {
            *length = *scanned;
            return NULL;
        }
    }
    return NULL;
}

static struct span next_line(struct span *lines)
{
    struct span line = text_next_field(lines, '\n');
    line.length--; /* drops the CR, which http_request_measure has shown to be there */
    return line;
}

const char *http_request_parse(struct span head, struct http_request *request)
{
    head.length -= strlen("\r\n");
    struct span line = next_line(&head);
    request->method = text_next_field(&line, ' ');
    request->target = text_next_field(&line, ' ');
    request->version = line;
    request->fields = head;
    if (!is_token(request->method) || request->target.length == 0 ||
        (!text_is(line, "HTTP/1.1") && !text_is(line, "HTTP/1.0")))
        return "an HTTP request must start with METHOD TARGET HTTP/1.1";
    while (head.length > 0) {
        line = next_line(&head);
        if (memchr(line.data, ':', line.length) == NULL || !is_token(text_next_field(&line, ':')))
            return "an HTTP field must be NAME: VALUE on one line";
    }
    return NULL;
}

/* Takes lines off `fields` until one has this name, and gives its value. False if none has. */
static bool next_value(struct span *fields, const char *name, struct span *value)
{
    while (fields->length > 0) {
        struct span line = next_line(fields);
        if (http_equals_ignoring_case(text_next_field(&line, ':'), span_of(name))) {
            *value = text_trim(line);
            return true;
        }
    }
    return false;
}

size_t http_request_field(const struct http_request *request, const char *name, struct span *value)
{
    size_t count = 0;
    *value = span_of("");
    for (struct span fields = request->fields; next_value(&fields, name, value);)
        count++;
    return count;
}

bool http_request_lists(const struct http_request *request, const char *name, const char *item)
{
    for (struct span fields = request->fields, list; next_value(&fields, name, &list);) {
        while (list.length > 0) {
            if (http_equals_ignoring_case(text_trim(text_next_field(&list, ',')), span_of(item)))
                return true;
        }
    }
    return false;
}

bool http_equals_ignoring_case(struct span a, struct span b)
{
    if (a.length != b.length)
        return false;
    for (size_t i = 0; i < a.length; i++) {
        if (tolower(a.data[i]) != tolower(b.data[i]))
            return false;
    }
    return true;
}

struct span http_host_name(struct span host)
{
    if (!span_starts_with(host, span_of("[")))
        return text_next_field(&host, ':');
    host = span_after(host, 1);
    return text_next_field(&host, ']');
}

bool http_host_is_fixed(struct span host)
{
    char *name = text_copy(http_host_name(host));
    const bool fixed = address_is_numeric(name) || strcasecmp(name, "localhost") == 0;
    free(name);
    return fixed;
}

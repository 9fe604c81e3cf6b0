#include "dashboard/request.h"

#include "base/base64.h"
#include "base/text_file.h"
#include "transport/http/request.h"

static const struct verdict admitted = {.status = STATUS_OK};

static struct verdict refused(enum status status, const char *rule)
{
    return (struct verdict){.status = status, .rule = rule};
}

void gate_init(struct gate *gate, const struct settings *settings)
{
    *gate = (struct gate){.settings = settings};
    if (settings->http_password != NULL)
        sha512(span_of(settings->http_password), gate->password_digest);
}

static struct verdict check_form(const struct http_request *head)
{
    struct span value;
    if (!text_is(head->method, "GET") && !text_is(head->method, "HEAD"))
        return refused(STATUS_METHOD_NOT_ALLOWED, "the dashboard is read-only: use GET or HEAD");
    if (head->target.data[0] != '/')
        return refused(STATUS_BAD_REQUEST, "an HTTP request's target must start with /");
    const size_t lengths = http_request_field(head, "Content-Length", &value);
    if (lengths > 1 || (lengths == 1 && !text_is(value, "0")) ||
        http_request_field(head, "Transfer-Encoding", &value) > 0)
        return refused(STATUS_CONTENT_TOO_LARGE, "a request to the dashboard must have no body");
    return admitted;
}

/* Any site can point its own name at 127.0.0.1 and so have a visitor's browser read us (DNS
 * rebinding). That name then stands in the Host field, which a browser never leaves out. */
static struct verdict check_host(const struct http_request *head, const struct string_list *names)
{
    struct span host;
    const size_t count = http_request_field(head, "Host", &host);
    if (count == 0 && text_is(head->version, "HTTP/1.0"))
        return admitted;
    if (count != 1)
        return refused(STATUS_BAD_REQUEST, "an HTTP request must have one Host field");
    for (size_t i = 0; i < names->count; i++) {
        const struct span name = http_host_name(span_of(names->items[i]));
        if (http_equals_ignoring_case(http_host_name(host), name))
            return admitted;
    }
    if (http_host_is_fixed(host))
        return admitted;
    return refused(STATUS_FORBIDDEN, "the Host is not ours; --http-host NAME admits it");
}

/* Basic authentication (RFC 7617), with any user name. Digests are compared, so that the time tells
 * nothing of the password, its length included. */
static struct verdict check_password(const struct http_request *head, const struct gate *gate)
{
    struct span field;
    if (http_request_field(head, "Authorization", &field) == 0)
        return (struct verdict){STATUS_UNAUTHORIZED, "the dashboard needs its password", true};

    uint8_t decoded[HTTP_LONGEST_HEAD];
    uint8_t digest[SHA512_SIZE];
    const bool is_basic = http_equals_ignoring_case(text_next_word(&field), span_of("Basic"));
    struct span credentials = {decoded, base64_decode(field, decoded, sizeof decoded)};
    text_next_field(&credentials, ':');
    sha512(credentials, digest);
    if (is_basic && sha512_equals(digest, gate->password_digest))
        return admitted;
    return refused(STATUS_UNAUTHORIZED, "the dashboard's password is wrong");
}

struct verdict request_read(const struct gate *gate, struct span input, size_t *scanned,
                            struct request *request)
{
    *request = (struct request){0};
    const char *rule = http_request_measure(input, scanned, &request->length);
    if (rule != NULL)
        return refused(*scanned == HTTP_LONGEST_HEAD ? STATUS_HEAD_TOO_LARGE : STATUS_BAD_REQUEST,
                       rule);
    if (request->length == 0)
        return admitted;

    struct http_request head;
    rule = http_request_parse((struct span){input.data, request->length}, &head);
    if (rule != NULL)
        return refused(STATUS_BAD_REQUEST, rule);
    request->is_head = text_is(head.method, "HEAD");
    request->query = head.target;
    request->path = text_next_field(&request->query, '?');

    struct verdict verdict = check_form(&head);
    if (verdict.status == STATUS_OK)
        verdict = check_host(&head, &gate->settings->http_hosts);
    /* A load balancer's probe has no password, and learns nothing but whether we are well. */
    if (verdict.status == STATUS_OK && gate->settings->http_password != NULL &&
        !text_is(request->path, "/healthz"))
        verdict = check_password(&head, gate);
    return verdict;
}

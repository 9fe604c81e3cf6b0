#include "transport/websocket/upgrade.h"

#include "base/base64.h"
#include "base/text_file.h"
#include "transport/http/request.h"
#include "transport/websocket/sha1.h"

enum {
    KEY_SIZE = 16,
    LONGEST_NAMED_ORIGIN = 120,
};

static const char *refuse(struct text *answer, const char *status, const char *rule)
{
    text_printf(answer,
                "HTTP/1.1 %s\r\nConnection: close\r\nSec-WebSocket-Version: 13\r\n"
                "Content-Type: text/plain\r\nX-Content-Type-Options: nosniff\r\n"
                "Content-Length: %zu\r\n\r\n%s\n",
                status, strlen(rule) + 1, rule);
    return rule;
}

/* The second name is what clients of MQTT 3.1 ask for. */
static const char *choose_subprotocol(const struct http_request *request)
{
    if (http_request_lists(request, "Sec-WebSocket-Protocol", "mqtt"))
        return "mqtt";
    return http_request_lists(request, "Sec-WebSocket-Protocol", "mqttv3.1") ? "mqttv3.1" : NULL;
}

static const char *check_request(const struct http_request *request)
{
    struct span value;
    uint8_t key[KEY_SIZE];
    if (!text_is(request->method, "GET") || !text_is(request->version, "HTTP/1.1") ||
        !http_request_lists(request, "Upgrade", "websocket") ||
        !http_request_lists(request, "Connection", "upgrade"))
        return "this port speaks MQTT over WebSocket: send an HTTP/1.1 GET that upgrades to it";
    if (http_request_field(request, "Host", &value) != 1)
        return "an HTTP request must have one Host field";
    if (http_request_field(request, "Sec-WebSocket-Version", &value) != 1 || !text_is(value, "13"))
        return "Sec-WebSocket-Version must be 13";
    if (http_request_field(request, "Sec-WebSocket-Key", &value) != 1 ||
        base64_decode(value, key, sizeof key) != sizeof key)
        return "Sec-WebSocket-Key must be 16 bytes in base64";
    if (choose_subprotocol(request) == NULL)
        return "Sec-WebSocket-Protocol must offer mqtt [MQTT-6.0.0-3]";
    return NULL;
}

/* Some client libraries give the broker's own address as their origin, and we want to admit them.
 * But a hostile page looks the same if its owner makes its host name resolve to the broker (DNS
 * rebinding). So a host name is admitted only if the client will also need a password. */
static bool is_own_origin(struct span origin, struct span host, const struct origin_rules *rules)
{
    text_next_field(&origin, '/'); /* these two drop "scheme://" */
    text_next_field(&origin, '/');
    return origin.length > 0 && http_equals_ignoring_case(origin, host) &&
           (rules->needs_password || http_host_is_fixed(host));
}

/* A browser lets any page open a WebSocket to any address. It names the page's site in the Origin
 * field, and it is the server that must refuse sites that it does not know. */
static bool admits_origin(const struct http_request *request, const struct origin_rules *rules)
{
    struct span origin;
    const size_t count = http_request_field(request, "Origin", &origin);
    if (count != 1)
        return count == 0;
    for (size_t i = 0; i < rules->allowed.count; i++) {
        const struct span allowed = span_of(rules->allowed.items[i]);
        if (text_is(allowed, "*") || http_equals_ignoring_case(allowed, origin))
            return true;
    }
    struct span host;
    http_request_field(request, "Host", &host);
    return is_own_origin(origin, host, rules);
}

static const char *name_origin(const struct http_request *request, struct upgrade *upgrade)
{
    struct span origin;
    if (http_request_field(request, "Origin", &origin) > 1)
        return "an HTTP request must not have two Origin fields";
    if (origin.length > LONGEST_NAMED_ORIGIN)
        origin.length = LONGEST_NAMED_ORIGIN;
    (void)snprintf(upgrade->cause, sizeof upgrade->cause,
                   "the origin \"%.*s\" is not allowed; --ws-origin ORIGIN admits it",
                   SPAN_ARGUMENTS(origin));
    return upgrade->cause;
}

/* The server shows that it speaks WebSocket by hashing the client's key with a fixed string. */
static void accept_request(const struct http_request *request, struct text *answer)
{
    struct span key;
    http_request_field(request, "Sec-WebSocket-Key", &key);
    struct text challenge = {0};
    text_printf(&challenge, "%.*s258EAFA5-E914-47DA-95CA-C5AB0DC85B11", SPAN_ARGUMENTS(key));
    uint8_t digest[SHA1_SIZE];
    sha1(text_span(&challenge), digest);
    text_free(&challenge);

    char proof[BASE64_SIZE(SHA1_SIZE)];
    base64_encode((struct span){digest, sizeof digest}, proof);
    text_printf(answer,
                "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                "Sec-WebSocket-Accept: %s\r\nSec-WebSocket-Protocol: %s\r\n\r\n",
                proof, choose_subprotocol(request));
}

const char *upgrade_answer(struct span input, struct upgrade *upgrade,
                           const struct origin_rules *rules, size_t *length, struct text *answer)
{
    const char *rule = http_request_measure(input, &upgrade->scanned, length);
    if (rule == NULL && *length == 0)
        return NULL;
    struct http_request request;
    if (rule == NULL)
        rule = http_request_parse((struct span){input.data, *length}, &request);
    if (rule == NULL)
        rule = check_request(&request);
    if (rule != NULL)
        return refuse(answer, "400 Bad Request", rule);
    if (!admits_origin(&request, rules))
        return refuse(answer, "403 Forbidden", name_origin(&request, upgrade));
    accept_request(&request, answer);
    return NULL;
}

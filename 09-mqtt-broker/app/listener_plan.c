#include "app/listener_plan.h"

#include "base/address.h"
#include "base/text_file.h"
#include "reactor/memory.h"

#include <stdlib.h>

enum {
    PORT_FLAGS = 4, /* --port, --ws-port, --proxy-port and --http-port */
};

static bool take_word(struct span word, struct listener_spec *spec)
{
    if (text_is(word, "anonymous") && !spec->admits_anonymous)
        spec->admits_anonymous = true;
    else if (text_is(word, "ws") && spec->kind == LISTENER_PLAIN)
        spec->kind = LISTENER_WEBSOCKET;
    else if (text_is(word, "proxy") && spec->kind == LISTENER_PLAIN)
        spec->kind = LISTENER_PROXY;
    else
        return false;
    return true;
}

bool listener_parse(const char *text, struct listener_spec *spec)
{
    *spec = (struct listener_spec){.port_flag = "--listener", .address_flag = "--listener"};
    struct span rest = text_trim(span_of(text));
    char *endpoint = text_copy(text_next_word(&rest));
    bool is_valid = address_split_local(endpoint, spec->address, &spec->port);
    free(endpoint);
    while (is_valid && rest.length > 0)
        is_valid = take_word(text_next_word(&rest), spec);
    return is_valid;
}

static void add(struct listener_plan *plan, const char *address, int32_t port,
                struct listener_spec spec)
{
    if (port == PORT_OFF)
        return;
    (void)snprintf(spec.address, sizeof spec.address, "%s", address);
    spec.port = (uint16_t)port;
    plan->items[plan->count++] = spec;
}

static void add_port_flags(struct listener_plan *plan, const struct settings *settings)
{
    /* Many clients take "localhost" to mean ::1, and do not go on to try 127.0.0.1. */
    const bool wants_ipv6_too = !settings->bind_was_given && settings->mode == MODE_MQTT;
    add(plan, settings->bind, settings->port,
        (struct listener_spec){.kind = LISTENER_PLAIN,
                               .wants_ipv6_too = wants_ipv6_too,
                               .port_flag = "--port",
                               .address_flag = "--bind"});
    add(plan, settings->bind, settings->ws_port,
        (struct listener_spec){.kind = LISTENER_WEBSOCKET,
                               .wants_ipv6_too = wants_ipv6_too,
                               .port_flag = "--ws-port",
                               .address_flag = "--bind"});
    add(plan, settings->proxy_bind, settings->proxy_port,
        (struct listener_spec){
            .kind = LISTENER_PROXY, .port_flag = "--proxy-port", .address_flag = "--proxy-bind"});
    add(plan, settings->http_bind, settings->http_port,
        (struct listener_spec){
            .kind = LISTENER_HTTP, .port_flag = "--http-port", .address_flag = "--http-bind"});
}

static bool has_all_of_ipv4(const struct listener_plan *plan, uint16_t port)
{
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->items[i].port == port && strcmp(plan->items[i].address, "0.0.0.0") == 0)
            return port != 0;
    }
    return false;
}

struct listener_plan listener_plan_make(const struct settings *settings)
{
    struct listener_plan plan = {
        .items = reactor_alloc((PORT_FLAGS + settings->listeners.count) * sizeof *plan.items)};
    add_port_flags(&plan, settings);
    for (size_t i = 0; i < settings->listeners.count; i++)
        plan.count += listener_parse(settings->listeners.items[i], &plan.items[plan.count]);
    for (struct listener_spec *spec = plan.items; spec < plan.items + plan.count; spec++)
        spec->ipv6_only = strcmp(spec->address, "::") == 0 && has_all_of_ipv4(&plan, spec->port);
    return plan;
}

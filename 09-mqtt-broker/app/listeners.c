#include "app/listeners.h"

#include "app/echo.h"
#include "base/address.h"
#include "reactor/log.h"
#include "reactor/memory.h"
#include "transport/proxy/proxy.h"
#include "transport/websocket/websocket.h"

#include <errno.h>
#include <stdlib.h>

enum {
    /* Above Netty's defaults, so that a busy subscriber's whole turn still goes in one write. */
    LOW_WATER_MARK = 128 * 1024,
    HIGH_WATER_MARK = 256 * 1024,
};

static void initialize_plain(struct channel *channel, void *context)
{
    const struct listener *listener = context;
    struct broker *broker = listener->all->broker;
    if (broker_settings(broker)->mode == MODE_ECHO)
        echo_add_handler(channel);
    else
        broker_add_handlers(channel, broker, &listener->policy);
}

static void initialize_websocket(struct channel *channel, void *context)
{
    const struct listener *listener = context;
    struct broker *broker = listener->all->broker;
    const struct origin_rules rules = {
        .allowed = broker_settings(broker)->ws_origins,
        .needs_password = listener->all->need_password && !listener->policy.allows_anonymous,
    };
    websocket_add_handlers(channel, rules);
    broker_add_handlers(channel, broker, &listener->policy);
}

static void initialize_proxied(struct channel *channel, void *context)
{
    const struct listener *listener = context;
    proxy_add_handler(channel);
    broker_add_handlers(channel, listener->all->broker, &listener->policy);
}

static int open_one(struct listeners *listeners, const struct listener_spec *spec)
{
    static void (*const initializers[])(struct channel *, void *) = {
        [LISTENER_PLAIN] = initialize_plain,
        [LISTENER_WEBSOCKET] = initialize_websocket,
        [LISTENER_PROXY] = initialize_proxied,
        [LISTENER_HTTP] = dashboard_initialize_channel,
    };
    struct listener *listener = &listeners->items[listeners->count];
    *listener = (struct listener){
        .all = listeners,
        .policy = {.listener = listener->address, .allows_anonymous = spec->admits_anonymous},
        .options = {.initialize = initializers[spec->kind],
                    .context = listener,
                    /* This finds the dead among clients that asked for no MQTT keep-alive. */
                    .keep_alive = true,
                    .low_water_mark = LOW_WATER_MARK,
                    .high_water_mark = HIGH_WATER_MARK},
    };
    struct server_bootstrap bootstrap = {
        .boss = listeners->boss,
        .workers = listeners->workers,
        .address = spec->address,
        .port = spec->port,
        .backlog = (int)broker_settings(listeners->broker)->backlog,
        .child = &listener->options,
        .ipv6_only = spec->ipv6_only,
    };
    if (spec->kind == LISTENER_HTTP) { /* the dashboard has a loop of its own */
        listener->options.context = listeners->dashboard;
        bootstrap.boss = bootstrap.workers = dashboard_loops(listeners->dashboard);
    }
    const int result = bootstrap_listen(&bootstrap, listener->address);
    listeners->count += result == 0;
    return result;
}

static int open_or_explain(struct listeners *listeners, const struct listener_spec *spec)
{
    const int result = open_one(listeners, spec);
    const bool blames_address = result == -EINVAL || result == -EADDRNOTAVAIL;
    if (result < 0)
        reactor_log("cannot listen on %s port %u: %s; choose another with %s", spec->address,
                    spec->port, strerror(-result),
                    blames_address ? spec->address_flag : spec->port_flag);
    return result;
}

/* Opens ::1 on the port that `first` got. Nobody asked for it, so a failure does not stop the
 * start. */
static void open_ipv6_too(struct listeners *listeners, struct listener_spec spec,
                          const struct listener *first)
{
    address_split_local(first->address, spec.address, &spec.port);
    memcpy(spec.address, "::1", sizeof "::1");
    if (open_one(listeners, &spec) == -EADDRINUSE)
        reactor_log_at(
            REACTOR_LOG_WARNING,
            "[::1]:%u is in use, so clients that take \"localhost\" to mean ::1 will not "
            "reach this listener",
            spec.port);
}

int listeners_open(struct listeners *listeners, struct broker *broker, struct dashboard *dashboard)
{
    const struct listener_plan plan = listener_plan_make(broker_settings(broker));
    listeners->broker = broker;
    listeners->dashboard = dashboard;
    listeners->items = reactor_alloc(2 * plan.count * sizeof *listeners->items);
    int result = 0;
    for (size_t i = 0; i < plan.count && result == 0; i++)
        result = open_or_explain(listeners, &plan.items[i]);
    for (size_t i = 0; i < plan.count && result == 0; i++) {
        if (plan.items[i].wants_ipv6_too)
            open_ipv6_too(listeners, plan.items[i], &listeners->items[i]);
    }
    free(plan.items);
    return result;
}

void listeners_note_access(struct listeners *listeners, const struct settings *settings,
                           const struct ninemq_hooks *hooks)
{
    listeners->need_password = (settings->password_file != NULL || hooks->authenticate != NULL) &&
                               !settings->allow_anonymous;
}

void listeners_free(struct listeners *listeners)
{
    free(listeners->items);
}

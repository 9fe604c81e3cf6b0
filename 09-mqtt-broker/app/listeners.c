#include "app/listeners.h"

#include "app/echo.h"
#include "reactor/log.h"
#include "transport/proxy/proxy.h"
#include "transport/websocket/websocket.h"

#include <errno.h>
#include <stdio.h>

enum {
    /* Above Netty's defaults, so that a busy subscriber's whole turn still goes in one write. */
    LOW_WATER_MARK = 128 * 1024,
    HIGH_WATER_MARK = 256 * 1024,
};

struct port {
    int32_t number;
    const char *number_flag;
    const char *address;
    const char *address_flag;
    void (*initialize)(struct channel *channel, void *context);
    void *context;                      /* NULL: the listener */
    struct event_loop_group *own_loops; /* NULL: the boss accepts, for the workers */
};

static void initialize_plain(struct channel *channel, void *context)
{
    const struct listener *listener = context;
    if (broker_settings(listener->broker)->mode == MODE_ECHO)
        echo_add_handler(channel);
    else
        broker_add_handlers(channel, listener->broker, &listener->policy);
}

static void initialize_websocket(struct channel *channel, void *context)
{
    const struct listener *listener = context;
    websocket_add_handlers(channel, broker_settings(listener->broker));
    broker_add_handlers(channel, listener->broker, &listener->policy);
}

static void initialize_proxied(struct channel *channel, void *context)
{
    const struct listener *listener = context;
    proxy_add_handler(channel);
    broker_add_handlers(channel, listener->broker, &listener->policy);
}

static int open_one(struct listeners *listeners, struct broker *broker, const struct port *port)
{
    const struct settings *settings = broker_settings(broker);
    struct listener *listener = &listeners->items[listeners->count++];
    listener->broker = broker;
    listener->policy = (struct client_policy){.listener = listener->address,
                                              .allows_anonymous = settings->allow_anonymous};
    listener->options = (struct channel_options){
        .initialize = port->initialize,
        .context = port->context != NULL ? port->context : listener,
        .keep_alive = true, /* finds the dead among clients that asked for no MQTT keep-alive */
        .low_water_mark = LOW_WATER_MARK,
        .high_water_mark = HIGH_WATER_MARK,
    };
    const struct server_bootstrap bootstrap = {
        .boss = port->own_loops != NULL ? port->own_loops : listeners->boss,
        .workers = port->own_loops != NULL ? port->own_loops : listeners->workers,
        .address = port->address,
        .port = (uint16_t)port->number,
        .backlog = (int)settings->backlog,
        .child = &listener->options,
    };
    const int result = bootstrap_listen(&bootstrap, listener->address);
    const bool blames_address = result == -EINVAL || result == -EADDRNOTAVAIL;
    if (result < 0)
        reactor_log("cannot listen on %s port %d: %s; choose another with %s", port->address,
                    port->number, strerror(-result),
                    blames_address ? port->address_flag : port->number_flag);
    return result;
}

int listeners_open(struct listeners *listeners, struct broker *broker, struct dashboard *dashboard)
{
    const struct settings *settings = broker_settings(broker);
    const struct port ports[] = {
        {settings->port, "--port", settings->bind, "--bind", initialize_plain, NULL, NULL},
        {settings->ws_port, "--ws-port", settings->bind, "--bind", initialize_websocket, NULL,
         NULL},
        {settings->proxy_port, "--proxy-port", settings->proxy_bind, "--proxy-bind",
         initialize_proxied, NULL, NULL},
        {settings->http_port, "--http-port", settings->http_bind, "--http-bind",
         dashboard_initialize_channel, dashboard, dashboard_loops(dashboard)},
    };
    for (size_t i = 0; i < sizeof ports / sizeof ports[0]; i++) {
        const int result = ports[i].number != PORT_OFF ? open_one(listeners, broker, &ports[i]) : 0;
        if (result < 0)
            return result;
    }
    for (size_t i = 0; i < listeners->count; i++)
        printf("listening on %s\n", listeners->items[i].address);
    if (fflush(stdout) != 0)
        reactor_log("cannot write to stdout: %s", strerror(errno));
    return 0;
}

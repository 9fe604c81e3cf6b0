#include "app/listeners.h"

#include "app/echo.h"
#include "core/client/connection.h"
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
    void *context;
    struct event_loop_group *own_loops; /* NULL: the boss accepts, for the workers */
};

static void initialize_plain(struct channel *channel, void *context)
{
    struct broker *broker = context;
    if (broker->settings->mode == MODE_ECHO)
        echo_add_handler(channel);
    else
        connection_add_handlers(channel, broker, false);
}

static void initialize_websocket(struct channel *channel, void *context)
{
    struct broker *broker = context;
    websocket_add_handlers(channel, broker->settings);
    connection_add_handlers(channel, broker, false);
}

static void initialize_proxied(struct channel *channel, void *broker)
{
    proxy_add_handler(channel);
    connection_add_handlers(channel, broker, false);
}

static int open_one(struct listeners *listeners, struct broker *broker, const struct port *port)
{
    struct channel_options *options = &listeners->options[listeners->count];
    *options = (struct channel_options){
        .initialize = port->initialize,
        .context = port->context,
        .keep_alive = true, /* finds the dead among clients that asked for no MQTT keep-alive */
        .low_water_mark = LOW_WATER_MARK,
        .high_water_mark = HIGH_WATER_MARK,
    };
    const struct server_bootstrap bootstrap = {
        .boss = port->own_loops != NULL ? port->own_loops : listeners->boss,
        .workers = port->own_loops != NULL ? port->own_loops : listeners->workers,
        .address = port->address,
        .port = (uint16_t)port->number,
        .backlog = (int)broker->settings->backlog,
        .child = options,
    };
    const int result = bootstrap_listen(&bootstrap, listeners->addresses[listeners->count++]);
    const bool blames_address = result == -EINVAL || result == -EADDRNOTAVAIL;
    if (result < 0)
        reactor_log("cannot listen on %s port %d: %s; choose another with %s", port->address,
                    port->number, strerror(-result),
                    blames_address ? port->address_flag : port->number_flag);
    return result;
}

int listeners_open(struct listeners *listeners, struct broker *broker, struct dashboard *dashboard)
{
    const struct settings *settings = broker->settings;
    const struct port ports[] = {
        {settings->port, "--port", settings->bind, "--bind", initialize_plain, broker, NULL},
        {settings->ws_port, "--ws-port", settings->bind, "--bind", initialize_websocket, broker,
         NULL},
        {settings->proxy_port, "--proxy-port", settings->proxy_bind, "--proxy-bind",
         initialize_proxied, broker, NULL},
        {settings->http_port, "--http-port", settings->http_bind, "--http-bind",
         dashboard_initialize_channel, dashboard, dashboard_loops(dashboard)},
    };
    for (size_t i = 0; i < sizeof ports / sizeof ports[0]; i++) {
        const int result = ports[i].number != PORT_OFF ? open_one(listeners, broker, &ports[i]) : 0;
        if (result < 0)
            return result;
    }
    for (size_t i = 0; i < listeners->count; i++)
        printf("listening on %s\n", listeners->addresses[i]);
    if (fflush(stdout) != 0)
        reactor_log("cannot write to stdout: %s", strerror(errno));
    return 0;
}

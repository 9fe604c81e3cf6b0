/* Works out from the settings which listeners the broker should open. It makes no system calls, so
 * --check-config can use it too. Any thread. */
#ifndef APP_LISTENER_PLAN_H
#define APP_LISTENER_PLAN_H

#include "include/settings.h"

#include <netinet/in.h>

enum listener_kind {
    LISTENER_PLAIN, /* MQTT over TCP, or echo with --mode echo */
    LISTENER_WEBSOCKET,
    LISTENER_PROXY,
    LISTENER_HTTP,
};

struct listener_spec {
    char address[INET6_ADDRSTRLEN];
    uint16_t port;
    enum listener_kind kind;
    bool admits_anonymous;
    bool ipv6_only;      /* it is on ::, and leaves IPv4 to a listener on 0.0.0.0 */
    bool wants_ipv6_too; /* it is on the default address, so ::1 is opened beside it if possible */
    /* The flags that set it, for error messages. */
    const char *port_flag;
    const char *address_flag;
};

/* In the order of the `listening on` lines. The caller frees `items`. */
struct listener_plan {
    struct listener_spec *items;
    size_t count;
};

struct listener_plan listener_plan_make(const struct settings *settings);

/* Reads the value of --listener: "ADDR:PORT [ws|proxy] [anonymous]". False if it is not valid. */
bool listener_parse(const char *text, struct listener_spec *spec);

#endif

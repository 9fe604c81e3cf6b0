/* The ports that the settings ask for, and the pipeline of each. Main thread. */
#ifndef APP_LISTENERS_H
#define APP_LISTENERS_H

#include "dashboard/dashboard.h"
#include "include/broker.h"
#include "reactor/bootstrap.h"

enum {
    MAX_LISTENERS = 4,
};

struct listener {
    struct broker *broker;
    struct client_policy policy;
    struct channel_options options;
    char address[CHANNEL_ADDRESS_SIZE];
};

/* Must outlive the channels. Starts from zeroed memory. */
struct listeners {
    struct event_loop_group *boss;
    struct event_loop_group *workers;
    struct listener items[MAX_LISTENERS];
    size_t count;
};

/* Set `boss` and `workers` first. Prints a line for each listener once all are open. Returns 0, or
 * logs the cause and the cure and returns a negative errno. */
int listeners_open(struct listeners *listeners, struct broker *broker, struct dashboard *dashboard);

#endif

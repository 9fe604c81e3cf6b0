/* The ports that the settings ask for, and the pipeline of each. Main thread. */
#ifndef APP_LISTENERS_H
#define APP_LISTENERS_H

#include "core/shard/broker.h"
#include "dashboard/dashboard.h"
#include "reactor/bootstrap.h"

enum {
    MAX_LISTENERS = 4,
};

/* Must outlive the channels. Starts from zeroed memory. */
struct listeners {
    struct event_loop_group *boss;
    struct event_loop_group *workers;
    struct channel_options options[MAX_LISTENERS];
    char addresses[MAX_LISTENERS][CHANNEL_ADDRESS_SIZE];
    size_t count;
};

/* Set `boss` and `workers` first. Prints a line for each listener once all are open. Returns 0, or
 * logs the cause and the cure and returns a negative errno. */
int listeners_open(struct listeners *listeners, struct broker *broker, struct dashboard *dashboard);

#endif

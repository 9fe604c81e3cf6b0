/* Opens the listeners that listener_plan.h asks for, and gives each its pipeline. Main thread. */
#ifndef APP_LISTENERS_H
#define APP_LISTENERS_H

#include "app/listener_plan.h"
#include "dashboard/dashboard.h"
#include "include/broker.h"
#include "reactor/bootstrap.h"

#include <stdatomic.h>

struct listener {
    const struct listeners *all;
    struct channel_options options;
    struct client_policy policy;
    char address[CHANNEL_ADDRESS_SIZE];
};

/* Must outlive the channels. Starts from zeroed memory. */
struct listeners {
    struct event_loop_group *boss;
    struct event_loop_group *workers;
    struct broker *broker;
    struct dashboard *dashboard;
    struct listener *items;
    size_t count;
    atomic_bool need_password; /* except on a listener that is marked `anonymous` */
};

/* Call it with the access settings that are in force: at the start, and after each reload. */
void listeners_note_access(struct listeners *listeners, const struct settings *settings,
                           const struct ninemq_hooks *hooks);

/* Set `boss` and `workers` first. Returns 0, or logs the cause and the cure and returns a negative
 * errno. */
int listeners_open(struct listeners *listeners, struct broker *broker, struct dashboard *dashboard);

/* After the loops have ended. */
void listeners_free(struct listeners *listeners);

#endif

/* What a `struct ninemq` is: one running broker, with the features around its core. Most functions
 * of include/ninemq.h are defined on it. instance.c starts and stops it, reload.c reloads it, and
 * calls.c carries calls from any thread to its loops. process.c has those that concern signals. */
#ifndef APP_INSTANCE_H
#define APP_INSTANCE_H

#include "admin/admin.h"
#include "app/calls.h"
#include "app/listeners.h"
#include "bridge/bridge.h"

enum {
    EXIT_BAD_SETTINGS = 2,
};

struct ninemq {
    /* Written by instance.c. These do not change once the broker has started. */
    struct settings settings;
    int argc;
    char **argv;               /* a copy, since a reload reads the flags again */
    struct ninemq_hooks hooks; /* the program's, with a copy of its filters */
    bool has_hooks;
    struct broker *core;
    struct bridge *bridge;
    struct dashboard *dashboard;
    struct admin *admin;
    struct ninemq *abandoned_before; /* see abandon */

    struct listeners listeners;
    struct calls calls;

    /* Written by process.c, under its lock. */
    bool has_failed;
    bool is_serving;
    pthread_t serving_thread;
};

#endif

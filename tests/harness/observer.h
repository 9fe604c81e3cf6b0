/* Lets tests/marker follow a test without the harness depending on it. Each member may be NULL. */
#ifndef HARNESS_OBSERVER_H
#define HARNESS_OBSERVER_H

#include "harness/deadline.h"

#include <stdbool.h>
#include <stddef.h>

enum client_act {
    CLIENT_CONNECTED,
    CLIENT_SENT,
    CLIENT_RECEIVED, /* no bytes means the end of input */
    CLIENT_HALF_CLOSED,
    CLIENT_RESET,
    CLIENT_GAVE_UP
};

struct observer {
    void (*client_acted)(int fd, enum client_act act, const void *bytes, size_t length);

    /* Asked now and then during a wait, which ends early if the answer is true. */
    bool (*wait_is_hopeless)(struct deadline deadline);

    /* Returns a failure's whole message, in place of the usual one. */
    const char *(*explain)(const char *message);
};

extern struct observer harness_observer;

#endif

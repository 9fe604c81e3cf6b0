/* Many clients that publish and read at once, driven by the test's one thread.
 *
 * Every message carries its publisher's index among the clients and a serial number, and every
 * reader checks that each publisher's messages come in order, with none missing and none twice. */
#ifndef BROKER_LOAD_DRIVER_H
#define BROKER_LOAD_DRIVER_H

#include "fixture.h"

enum {
    LOAD_CLIENT_LIMIT = 2 * CROWD,
};

struct load_client {
    struct peer *peer;

    /* Publishes `total` messages of `size` bytes, with at most `window` unacknowledged. */
    const char *topic;
    uint8_t qos;
    size_t total, size, window;
    size_t sent, acknowledged;

    /* Waits for `expected` messages. With a `pause_ms` it takes only `batch_size` at a time. */
    size_t expected, batch_size;
    int pause_ms;
    bool skips; /* may miss messages, though never see them out of order */
    size_t received, next[LOAD_CLIENT_LIMIT];
    int64_t resumes_at_ms;

    bool may_be_closed;
    uint8_t disconnect_reason; /* the code in the server's DISCONNECT */
};

/* One turn for each client, after a short wait for any of them to have work. */
void load_driver_step(struct load_client *clients, size_t count);

/* Steps until each client has had its acknowledgements and its messages, or has been closed. */
void load_driver_run(struct load_client *clients, size_t count);

/* Returns when the broker has read all that this client has sent, answered or not. */
void load_driver_await_read(struct load_client *client);

/* The serial number of a message that a client published. */
size_t load_driver_serial(const struct received *message);

#endif

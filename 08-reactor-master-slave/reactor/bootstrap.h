/* The ways to get a channel: Netty's ServerBootstrap and Bootstrap. */
#ifndef REACTOR_BOOTSTRAP_H
#define REACTOR_BOOTSTRAP_H

#include "event_loop_group.h"
#include "pipeline.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Zero is the default for each field. Channels point to this, so it must outlive them. */
struct channel_options {
    /* Adds the handlers, on the channel's loop, before CHANNEL_ACTIVE. */
    void (*initialize)(struct channel *channel, void *context);
    void *context;
    bool nagle;             /* true leaves TCP_NODELAY off */
    bool keep_alive;        /* SO_KEEPALIVE */
    size_t low_water_mark;  /* 32 KiB */
    size_t high_water_mark; /* 64 KiB */
    uint32_t linger_ms;     /* 10 s: how long a close waits for a peer that takes nothing */
};

struct server_bootstrap {
    struct event_loop_group *boss;
    struct event_loop_group *workers;
    const char *address; /* numeric, IPv4 or IPv6 */
    uint16_t port;       /* 0: any */
    int backlog;         /* 0: SOMAXCONN */
    const struct channel_options *child;
    bool ipv6_only; /* "::" then leaves IPv4 alone, so that "0.0.0.0" can have the same port */
};

/* Main thread. Listens until the boss group is shut down, and writes the "ADDR:PORT" that it got.
 * Returns 0 or a negative errno; -EINVAL means that the address is not one. */
int bootstrap_listen(const struct server_bootstrap *bootstrap, char bound[CHANNEL_ADDRESS_SIZE]);

struct client_bootstrap {
    struct event_loop *loop;
    const char *address; /* numeric: looking up a name would block the loop */
    uint16_t port;
    uint32_t timeout_ms; /* 0: the kernel's */
    const struct channel_options *options;
};

/* Any thread. The channel is initialised only if the connection is made, and before `future`. */
void bootstrap_connect(const struct client_bootstrap *bootstrap, struct future *future);

/* Any thread. Makes a channel of a connected, non-blocking stream socket, and owns it from now. */
void bootstrap_adopt(struct event_loop *loop, int fd, const struct channel_options *options);

#ifdef __cplusplus
}
#endif

#endif

/* What the broker says about itself under $SYS/: events about devices, and mosquitto's counters. */
#ifndef CORE_ROUTING_SYS_H
#define CORE_ROUTING_SYS_H

#include "reactor/channel.h"

struct broker;
struct session;

enum {
    SYS_MAX_COUNTERS = 32,
};

/* The first worker's. */
struct sys {
    struct timer timer;
    uint64_t published[SYS_MAX_COUNTERS];
    uint64_t most_clients;
    bool has_published;
};

/* Main thread. Publishes the counters now, and those that have changed every --sys-interval. */
void sys_start(struct broker *broker);

/* On the session's loop, and not in the middle of routing. */
void sys_announce_online(struct session *session, const struct channel *channel);
void sys_announce_offline(struct session *session, const struct channel *channel,
                          const char *reason);
void sys_announce_drops(struct session *session, uint64_t count);

#endif

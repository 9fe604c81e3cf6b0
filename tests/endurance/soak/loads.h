/* Ordinary bad luck, each kind as the life of one process. A load is sized by the memory limit, and
 * all that it leaves in the broker expires within seconds. It puts up with being refused or closed,
 * and fails only on a wrong packet or no answer. */
#ifndef SOAK_LOADS_H
#define SOAK_LOADS_H

#include "soak/world.h"

struct load {
    const char *name;
    void (*run)(struct random *random);
    bool may_fill_memory;
};

/* Loads of data that the broker accepts (loads_data.c). */
void load_expiring_queues(struct random *random);
void load_expiring_retained(struct random *random);
void load_retained_to_many(struct random *random);
void load_fan_out(struct random *random);
void load_delayed_fan_out(struct random *random);
void load_backlogs(struct random *random);
void load_scattered(struct random *random);
void load_long_subscribe(struct random *random);
void load_wills(struct random *random);
void load_bridged(struct random *random);

/* Loads of connections that do not finish what they start (loads_connections.c). */
void load_half_connects(struct random *random);
void load_half_publishes(struct random *random);
void load_deaf_subscribers(struct random *random);
void load_unread_replies(struct random *random);
void load_aliases(struct random *random);
void load_logins(struct random *random);
void load_visitors(struct random *random);

/* What the loads share (crowd.c). */

/* A connection that is reset when the process ends, and so leaves no port in TIME_WAIT. */
int crowd_socket(uint16_t port, bool is_narrow);

/* A connected client whose sends do not block. If it is refused, it is closed. */
struct peer *crowd_join(const char *id, const char *properties);

/* Leaves `count` stored sessions, NAME-0 and so on, each subscribed to `filter` at QoS 1. */
void crowd_enrol(const char *name, size_t count, const char *filter, unsigned expiry_seconds);

/* Sends `count` of a QoS 1 message in one write, and returns how many were accepted. */
size_t crowd_publish(struct peer *peer, struct wire_message message, size_t count);

/* A string of this length. */
const char *crowd_filling(size_t length);

#endif

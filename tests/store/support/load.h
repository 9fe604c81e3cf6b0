/* Clients that keep their sessions across crashes of the broker, as the specification asks of real
 * ones, and that notice any message which is lost, doubled at QoS 2, or out of order. */
#ifndef SUPPORT_LOAD_H
#define SUPPORT_LOAD_H

#include "support/broker.h"

struct load;

/* Creates the sessions and the subscriptions, and disconnects. */
struct load *load_start(const struct process *broker);

/* Reconnects, and keeps the traffic going until so many more publishes have been acknowledged.
 * Some subscribers, chosen at random, stay away. */
void load_run(struct load *load, const struct process *broker, struct random *random, size_t count);

/* After the broker has died: takes in what it had sent by then. */
void load_hang_up(struct load *load);

/* Reconnects, waits until every subscriber has every message, and returns how many were sent. */
size_t load_finish(struct load *load, const struct process *broker);

#endif

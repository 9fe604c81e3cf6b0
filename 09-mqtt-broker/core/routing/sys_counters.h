/* Publishes the broker's figures as retained messages under $SYS/broker/, with the topic names that
 * mosquitto uses. The work is done by a timer on the first loop. */
#ifndef CORE_ROUTING_SYS_COUNTERS_H
#define CORE_ROUTING_SYS_COUNTERS_H

struct broker;

/* Main thread. Publishes them all now, and then every --sys-interval those that have changed. */
void sys_counters_start(struct broker *broker);

/* Main thread, after the loops have ended. */
void sys_counters_free(struct broker *broker);

#endif

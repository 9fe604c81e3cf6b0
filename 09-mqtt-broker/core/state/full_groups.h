/* The filters of the shared groups whose queues are full. A publisher asks before it routes, so a
 * refused publish has reached nobody. Any thread; the lock is taken only while a group is full. */
#ifndef CORE_STATE_FULL_GROUPS_H
#define CORE_STATE_FULL_GROUPS_H

#include "base/span.h"
#include "reactor/list.h"

#include <pthread.h>
#include <stdatomic.h>

struct full_groups {
    pthread_mutex_t lock;
    struct list filters;
    _Atomic uint32_t count;
};

/* Lives in the group. */
struct full_group {
    struct list link;
    struct span filter;
};

void full_groups_init(struct full_groups *groups);
void full_groups_add(struct full_groups *groups, struct full_group *group);
void full_groups_remove(struct full_groups *groups, struct full_group *group);
bool full_groups_match(struct full_groups *groups, struct span topic);

#endif

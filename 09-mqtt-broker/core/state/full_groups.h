/* The filters of the shared groups whose queues are full. A publisher's loop looks here before it
 * routes a message, so that a publish is either refused whole or reaches every subscriber.
 *
 * Any thread. While no group is full, a look is one atomic read and takes no lock. */
#ifndef CORE_STATE_FULL_GROUPS_H
#define CORE_STATE_FULL_GROUPS_H

#include "base/lock.h"
#include "base/span.h"
#include "reactor/list.h"

#include <stdatomic.h>

struct full_groups {
    struct lock lock;
    struct list filters;
    _Atomic uint32_t count;
};

/* One entry of the list. It is a field of the shared group. */
struct full_group {
    struct list link;
    struct span filter;
};

void full_groups_init(struct full_groups *groups);
void full_groups_add(struct full_groups *groups, struct full_group *group);
void full_groups_remove(struct full_groups *groups, struct full_group *group);
bool full_groups_match(struct full_groups *groups, struct span topic);

#endif

#include "core/state/full_groups.h"

#include "codec/topic.h"
#include "reactor/memory.h"

void full_groups_init(struct full_groups *groups)
{
    *groups = (struct full_groups){0};
    lock_init(&groups->lock, LOCK_FULL_GROUPS);
    list_init(&groups->filters);
}

void full_groups_add(struct full_groups *groups, struct full_group *group)
{
    lock_acquire(&groups->lock);
    list_append(&groups->filters, &group->link);
    groups->count++;
    lock_release(&groups->lock);
}

void full_groups_remove(struct full_groups *groups, struct full_group *group)
{
    lock_acquire(&groups->lock);
    list_remove(&group->link);
    groups->count--;
    lock_release(&groups->lock);
}

bool full_groups_match(struct full_groups *groups, struct span topic)
{
    if (groups->count == 0)
        return false;
    bool matches = false;
    lock_acquire(&groups->lock);
    const struct list *list = &groups->filters;
    for (const struct list *link = list->next; link != list && !matches; link = link->next)
        matches = topic_matches(CONTAINER_OF(link, struct full_group, link)->filter, topic);
    lock_release(&groups->lock);
    return matches;
}

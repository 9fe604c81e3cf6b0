#include "core/state/full_groups.h"

#include "codec/topic.h"
#include "reactor/memory.h"

void full_groups_init(struct full_groups *groups)
{
    *groups = (struct full_groups){.lock = PTHREAD_MUTEX_INITIALIZER};
    list_init(&groups->filters);
}

void full_groups_add(struct full_groups *groups, struct full_group *group)
{
    pthread_mutex_lock(&groups->lock);
    list_append(&groups->filters, &group->link);
    groups->count++;
    pthread_mutex_unlock(&groups->lock);
}

void full_groups_remove(struct full_groups *groups, struct full_group *group)
{
    pthread_mutex_lock(&groups->lock);
    list_remove(&group->link);
    groups->count--;
    pthread_mutex_unlock(&groups->lock);
}

bool full_groups_match(struct full_groups *groups, struct span topic)
{
    if (groups->count == 0)
        return false;
    bool matches = false;
    pthread_mutex_lock(&groups->lock);
    const struct list *list = &groups->filters;
    for (const struct list *link = list->next; link != list && !matches; link = link->next)
        matches = topic_matches(CONTAINER_OF(link, struct full_group, link)->filter, topic);
    pthread_mutex_unlock(&groups->lock);
    return matches;
}

#include "core/state/aliases.h"

#include "base/account.h"

uint16_t aliases_highest(const struct aliases *aliases)
{
    return aliases != NULL ? aliases->highest : 0;
}

struct span aliases_topic(const struct aliases *aliases, uint16_t alias)
{
    return alias <= aliases_highest(aliases) ? aliases->topics[alias - 1] : (struct span){0};
}

uint16_t aliases_find(const struct aliases *aliases, struct span topic)
{
    uint16_t alias = aliases_highest(aliases);
    while (alias > 0 && !span_equals(aliases->topics[alias - 1], topic))
        alias--;
    return alias;
}

void aliases_set(struct aliases **aliases, uint16_t alias, struct span topic)
{
    struct aliases *old = *aliases;
    if (old == NULL || alias > old->highest) {
        *aliases = account_alloc_zeroed(sizeof **aliases + alias * sizeof(struct span));
        (*aliases)->highest = alias;
        (*aliases)->bytes = old != NULL ? old->bytes : 0;
        for (uint16_t i = 0; i < aliases_highest(old); i++)
            (*aliases)->topics[i] = old->topics[i];
        account_free(old);
    }
    (*aliases)->bytes += topic.length - (*aliases)->topics[alias - 1].length;
    account_replace_span(&(*aliases)->topics[alias - 1], topic);
}

void aliases_free(struct aliases *aliases)
{
    for (uint16_t i = 0; i < aliases_highest(aliases); i++)
        account_replace_span(&aliases->topics[i], (struct span){0});
    account_free(aliases);
}

/* Topics and filters. You write topic_matches in topic.c. */
#ifndef TOPIC_H
#define TOPIC_H

#include <stdbool.h>
#include <string.h>

/* A topic is not empty, and holds no wildcard. */
static inline bool topic_is_valid(const char *topic)
{
    return topic[0] != '\0' && strpbrk(topic, "+#") == NULL;
}

/* A filter is not empty, a wildcard is a whole level, and only the last level may be "#". */
static inline bool filter_is_valid(const char *filter)
{
    for (const char *at = filter; (at = strpbrk(at, "+#")) != NULL; at++) {
        bool starts_level = at == filter || at[-1] == '/';
        bool ends_well = at[1] == '\0' || (at[0] == '+' && at[1] == '/');
        if (!starts_level || !ends_well)
            return false;
    }
    return filter[0] != '\0';
}

/* Both must be valid. */
bool topic_matches(const char *filter, const char *topic);

#endif

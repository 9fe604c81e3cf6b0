#include "bridge/topics.h"

#include "codec/topic.h"
#include "reactor/memory.h"

#include <stdio.h>
#include <stdlib.h>

void topics_init(struct topics *topics, const struct bridge_settings *settings)
{
    const char *prefix = settings->topic_prefix != NULL ? settings->topic_prefix : "";
    const size_t length = strlen(prefix);
    const bool needs_slash = length > 0 && prefix[length - 1] != '/';
    *topics = (struct topics){settings->up, settings->down, reactor_alloc(length + sizeof "/")};
    (void)snprintf(topics->remote_head, length + sizeof "/", "%s%s", prefix,
                   needs_slash ? "/" : "");
}

void topics_free(struct topics *topics)
{
    free(topics->remote_head);
}

static bool any_matches(struct string_list filters, struct span topic)
{
    for (size_t i = 0; i < filters.count && topic.length > 0; i++) {
        if (topic_matches(span_of(filters.items[i]), topic))
            return true;
    }
    return false;
}

bool topics_come_down(const struct topics *topics, struct span topic)
{
    return any_matches(topics->down, topic);
}

bool topics_go_up(const struct topics *topics, struct span topic)
{
    return any_matches(topics->up, topic) && !topics_come_down(topics, topic);
}

struct span topics_to_local(const struct topics *topics, struct span remote_topic)
{
    const struct span head = span_of(topics->remote_head);
    return span_starts_with(remote_topic, head) ? span_after(remote_topic, head.length)
                                                : (struct span){0};
}

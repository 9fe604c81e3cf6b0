/* Which way a topic goes, and what it is called on the remote broker. Filters and topics are our
 * own broker's unless their name says otherwise. Nothing changes after topics_init. */
#ifndef BRIDGE_TOPICS_H
#define BRIDGE_TOPICS_H

#include "base/span.h"
#include "include/settings.h"

struct topics {
    struct string_list up;
    struct string_list down;
    char *remote_head; /* --bridge-topic-prefix and a slash, or "" */
};

void topics_init(struct topics *topics, const struct bridge_settings *settings);
void topics_free(struct topics *topics);

/* A topic that comes down never goes up, even if an up filter matches it. That rules out loops. */
bool topics_come_down(const struct topics *topics, struct span topic);
bool topics_go_up(const struct topics *topics, struct span topic);

/* Returns an empty span if the remote topic is not below --bridge-topic-prefix. */
struct span topics_to_local(const struct topics *topics, struct span remote_topic);

#endif

/* The grammar of topic names and filters (MQTT 5.0, section 4.7). No state, no system calls. */
#ifndef CODEC_TOPIC_H
#define CODEC_TOPIC_H

#include "base/span.h"

/* Walks a topic's levels. "a//" has three: "a", "" and "". */
struct topic_levels {
    struct span rest;
    bool finished;
};

static inline struct topic_levels topic_levels_of(struct span topic)
{
    return (struct topic_levels){topic, false};
}

/* Takes the next level. Do not call it once levels->finished is true. */
static inline struct span topic_next_level(struct topic_levels *levels)
{
    struct span level = {levels->rest.data, 0};
    while (level.length < levels->rest.length && level.data[level.length] != '/')
        level.length++;
    levels->finished = level.length == levels->rest.length;
    if (!levels->finished)
        levels->rest = span_after(levels->rest, level.length + 1);
    return level;
}

static inline bool topic_level_is(struct span level, char wildcard)
{
    return level.length == 1 && level.data[0] == (uint8_t)wildcard;
}

/* A topic that starts with $ is not matched by a filter that starts with + or # [MQTT-4.7.2-1]. */
static inline bool topic_is_reserved(struct span topic)
{
    return topic.length > 0 && topic.data[0] == '$';
}

/* Whole levels count: "site/1" and "site/1/up" are under "site/1", but "site/10" is not. */
static inline bool topic_is_under(struct span name, struct span prefix)
{
    return span_starts_with(name, prefix) &&
           (name.length == prefix.length || name.data[prefix.length] == '/');
}

/* $SYS and all below it, where the broker reports on itself. */
static inline bool topic_is_system(struct span name)
{
    return topic_is_reserved(name) && topic_is_under(name, span_of("$SYS"));
}

static inline bool topic_is_shared(struct span filter)
{
    return span_starts_with(filter, span_of("$share/"));
}

static inline bool topic_is_delayed(struct span name)
{
    return span_starts_with(name, span_of("$delayed/"));
}

/* Takes apart a valid filter of the form $share/GROUP/FILTER. Returns NULL or the broken rule. */
const char *topic_split_shared(struct span shared, struct span *group, struct span *filter);

/* Takes apart a valid name of the form $delayed/SECONDS/TOPIC. Returns NULL or the broken rule. */
const char *topic_split_delayed(struct span delayed, uint64_t *delay_ms, struct span *topic);

/* Each returns NULL, or the rule that is broken. All three check the UTF-8. */
const char *topic_check_text(struct span text);
const char *topic_check_name(struct span name);
const char *topic_check_filter(struct span filter);

bool topic_is_deeper_than(struct span topic, size_t levels);
bool topic_matches(struct span filter, struct span name);

/* The one place under $SYS where a client may publish. A bridge from another broker, such as
 * mosquitto, retains 1 there when it connects, and leaves 0 as its will. */
static inline bool topic_is_bridge_state(struct span name)
{
    return topic_matches(span_of("$SYS/broker/connection/+/state"), name);
}

#endif

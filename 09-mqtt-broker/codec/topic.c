#include "codec/topic.h"

#include "base/utf8.h"

const char *topic_check_text(struct span text)
{
    while (text.length > 0) {
        if (text.data[0] == 0)
            return "a string must not contain U+0000 [MQTT-1.5.4-2]";
        const size_t length = utf8_character_length(text);
        if (length == 0)
            return "a string must be well-formed UTF-8 [MQTT-1.5.4-1]";
        text = span_after(text, length);
    }
    return NULL;
}

/* A quick test that spares most topics the full checks. Nearly every topic uses only the bytes from
 * ',' (0x2c) to 0x7f, and that range has no NUL, no wildcard and no part of a multi-byte character.
 * A byte above the range has its top bit set. A byte below it gets its top bit set when we subtract
 * ','. Both tests work on eight bytes at once in a 64-bit word. */
static bool is_plain(struct span text)
{
    const uint64_t each_byte = 0x0101010101010101U;
    uint64_t word;
    uint64_t outside = 0;
    for (; text.length >= sizeof word; text = span_after(text, sizeof word)) {
        memcpy(&word, text.data, sizeof word);
        outside |= word | (word - ',' * each_byte);
    }
    for (size_t i = 0; i < text.length; i++)
        outside |= text.data[i] | (uint8_t)(text.data[i] - ',');
    return (outside & 0x80 * each_byte) == 0;
}

static bool has_wildcard(struct span text)
{
    return memchr(text.data, '+', text.length) || memchr(text.data, '#', text.length);
}

const char *topic_check_name(struct span name)
{
    if (name.length == 0)
        return "a topic must not be empty [MQTT-4.7.3-1]";
    if (is_plain(name))
        return NULL;
    if (has_wildcard(name))
        return "a topic name must not contain a wildcard [MQTT-3.3.2-2]";
    return topic_check_text(name);
}

const char *topic_check_filter(struct span filter)
{
    if (filter.length == 0)
        return "a topic filter must not be empty [MQTT-4.7.3-1]";
    for (struct topic_levels levels = topic_levels_of(filter); !levels.finished;) {
        const struct span level = topic_next_level(&levels);
        if (topic_level_is(level, '#') && !levels.finished)
            return "# must be a filter's last level [MQTT-4.7.1-1]";
        if (level.length > 1 && has_wildcard(level))
            return "a wildcard must be a whole level [MQTT-4.7.1-1, MQTT-4.7.1-2]";
    }
    return topic_check_text(filter);
}

/* Splits "$KEYWORD/ARGUMENT/REST". Returns false if the argument or the rest is missing. */
static bool split_prefixed(struct span topic, struct span *argument, struct span *rest)
{
    struct topic_levels levels = topic_levels_of(topic);
    topic_next_level(&levels);
    *argument = topic_next_level(&levels);
    *rest = levels.rest;
    return argument->length > 0 && !levels.finished && rest->length > 0;
}

const char *topic_split_shared(struct span shared, struct span *group, struct span *filter)
{
    if (!split_prefixed(shared, group, filter) || has_wildcard(*group))
        return "a shared subscription must be $share/GROUP/FILTER [MQTT-4.8.2-1, MQTT-4.8.2-2]";
    return NULL;
}

/* Reads "12" or "12.345" as milliseconds. */
static bool read_seconds(struct span text, uint64_t *milliseconds)
{
    const uint64_t longest = UINT64_C(4294967) * 1000;
    uint64_t decimal_unit = 0; /* 0 before the point; after it, the last digit's worth in ms */
    *milliseconds = 0;
    for (size_t i = 0; i < text.length; i++) {
        const uint64_t digit = (uint8_t)(text.data[i] - '0');
        if (text.data[i] == '.' && decimal_unit == 0 && i > 0 && i + 1 < text.length) {
            decimal_unit = 1000;
        } else if (digit > 9 || decimal_unit == 1) {
            return false;
        } else if (decimal_unit == 0) {
            *milliseconds = *milliseconds * 10 + digit * 1000;
        } else {
            decimal_unit /= 10;
            *milliseconds += digit * decimal_unit;
        }
        if (*milliseconds > longest)
            return false;
    }
    return true;
}

const char *topic_split_delayed(struct span delayed, uint64_t *delay_ms, struct span *topic)
{
    struct span seconds;
    if (!split_prefixed(delayed, &seconds, topic) || topic_is_delayed(*topic))
        return "a delayed topic must be $delayed/SECONDS/TOPIC";
    if (!read_seconds(seconds, delay_ms))
        return "a delay must be 0 to 4294967 seconds, with at most three decimals";
    return NULL;
}

bool topic_is_deeper_than(struct span topic, size_t levels)
{
    if (topic.length < levels)
        return false;
    size_t separators = 0;
    for (size_t i = 0; i < topic.length; i++)
        separators += topic.data[i] == '/';
    return separators >= levels;
}

bool topic_matches(struct span filter, struct span name)
{
    if (topic_is_reserved(name) && !topic_is_reserved(filter))
        return false;
    struct topic_levels wanted = topic_levels_of(filter);
    struct topic_levels given = topic_levels_of(name);
    while (!wanted.finished) {
        const struct span pattern = topic_next_level(&wanted);
        if (topic_level_is(pattern, '#'))
            return true;
        if (given.finished)
            return false;
        const struct span level = topic_next_level(&given);
        if (!topic_level_is(pattern, '+') && !span_equals(pattern, level))
            return false;
    }
    return given.finished;
}

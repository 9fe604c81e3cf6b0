/* In a pattern, the marks %c and %u stand for the client id and the user name. We never build the
 * filled-in filter. We compare the pattern with the topic level by level, and look at the name when
 * we reach a mark. So a check allocates nothing, and a name can never act as a wildcard. */
#include "access/rule.h"

#include "codec/topic.h"
#include "reactor/memory.h"

#include <stdlib.h>

static size_t count_marks(struct span filter, const char *mark)
{
    size_t count = 0;
    for (; filter.length > 0; filter = span_after(filter, 1))
        count += span_starts_with(filter, span_of(mark));
    return count;
}

struct rule *rule_new(enum rights rights, struct span filter, bool is_pattern)
{
    struct rule *rule = reactor_alloc(sizeof *rule + filter.length);
    uint8_t *cursor = (uint8_t *)(rule + 1);
    *rule = (struct rule){
        .rights = rights,
        .filter = span_copy(&cursor, filter),
        .client_ids = is_pattern ? count_marks(filter, "%c") : 0,
        .users = is_pattern ? count_marks(filter, "%u") : 0,
    };
    return rule;
}

static bool is_one_plain_level(struct span name)
{
    for (size_t i = 0; i < name.length; i++) {
        if (name.data[i] == '+' || name.data[i] == '#' || name.data[i] == '/')
            return false;
    }
    return true;
}

bool rule_is_safe_for(const struct rule *rule, const struct identity *who)
{
    return (rule->client_ids == 0 || is_one_plain_level(who->client_id)) &&
           (rule->users == 0 || is_one_plain_level(who->user));
}

/* Takes the next piece off `level`. Returns the name if it is a mark, and else that one byte. */
static struct span next_piece(const struct rule *rule, const struct identity *who,
                              struct span *level)
{
    const bool client_id = rule->client_ids > 0 && span_starts_with(*level, span_of("%c"));
    const bool user = rule->users > 0 && span_starts_with(*level, span_of("%u"));
    const struct span byte = {level->data, 1};
    *level = span_after(*level, client_id || user ? 2 : 1);
    if (client_id)
        return who->client_id;
    return user ? who->user : byte;
}

static bool level_matches(const struct rule *rule, const struct identity *who, struct span wanted,
                          struct span given)
{
    if (topic_level_is(wanted, '+'))
        return true;
    while (wanted.length > 0) {
        const struct span piece = next_piece(rule, who, &wanted);
        if (piece.length == 0 || !span_starts_with(given, piece))
            return false;
        given = span_after(given, piece.length);
    }
    return given.length == 0;
}

bool rule_matches(const struct rule *rule, const struct identity *who, struct span topic)
{
    if (rule->client_ids == 0 && rule->users == 0)
        return topic_matches(rule->filter, topic);
    /* A topic that starts with $ needs a rule that starts with $. Otherwise the pattern "%c/#"
     * would open the broker's own topics to a client that calls itself "$SYS". */
    if (topic_is_reserved(topic) && !topic_is_reserved(rule->filter))
        return false;
    struct topic_levels given = topic_levels_of(topic);
    for (struct topic_levels wanted = topic_levels_of(rule->filter); !wanted.finished;) {
        const struct span level = topic_next_level(&wanted);
        if (topic_level_is(level, '#'))
            return true;
        if (given.finished || !level_matches(rule, who, level, topic_next_level(&given)))
            return false;
    }
    return given.finished;
}

size_t rule_fixed_levels(struct span filter)
{
    return count_marks(filter, "/") + (filter.data[filter.length - 1] != '#');
}

/* A filter's next level. A "#" is returned as "+", and so is every level after the filter's end. */
static struct span next_level_or_any(struct topic_levels *levels)
{
    const struct span level = levels->finished ? span_of("#") : topic_next_level(levels);
    return topic_level_is(level, '#') ? span_of("+") : level;
}

struct span rule_example(const struct rule *rule, const struct identity *who, struct span filter,
                         size_t levels)
{
    uint8_t *start =
        reactor_alloc(filter.length + rule->filter.length + 2 * levels +
                      rule->client_ids * who->client_id.length + rule->users * who->user.length);
    uint8_t *cursor = start;
    struct topic_levels asked = topic_levels_of(filter);
    struct topic_levels ruled = topic_levels_of(rule->filter);
    for (size_t i = 0; i < levels; i++) {
        if (i > 0)
            *cursor++ = '/';
        const struct span level = next_level_or_any(&asked);
        struct span rule_level = next_level_or_any(&ruled);
        if (!topic_level_is(level, '+'))
            span_copy(&cursor, level);
        while (topic_level_is(level, '+') && rule_level.length > 0)
            span_copy(&cursor, next_piece(rule, who, &rule_level));
    }
    const struct span example = {start, (size_t)(cursor - start)};
    if (example.length > 0 && topic_matches(filter, example) && rule_matches(rule, who, example))
        return example;
    free(start);
    return (struct span){0};
}

/* Topic matching, against the specification's examples and a second, level-by-level matcher. */
#include "harness/harness.h"
#include "protocol/topic.h"

#include <criterion/criterion.h>
#include <string.h>

static struct bytes text(const char *string)
{
    return (struct bytes){(const uint8_t *)string, strlen(string)};
}

Test(topic, matches_as_in_the_examples_of_the_specification)
{
    static const struct {
        const char *filter, *topic;
        bool matches;
    } cases[] = {
        {"sport/#", "sport", true},
        {"sport/#", "sport/tennis/player1", true},
        {"sport/#", "sports", false},
        {"sport/+", "sport", false},
        {"sport/+", "sport/", true},
        {"sport/tennis/+", "sport/tennis/player1/ranking", false},
        {"+/+", "/finance", true},
        {"/+", "/finance", true},
        {"+", "/finance", false},
        {"#", "$SYS/monitor", false},
        {"+/monitor", "$SYS/monitor", false},
        {"$SYS/#", "$SYS/monitor", true},
        {"ACCOUNTS", "Accounts", false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++)
        cr_expect_eq(topic_matches(text(cases[i].filter), text(cases[i].topic)), cases[i].matches,
                     "%s against %s", cases[i].filter, cases[i].topic);
}

Test(topic, a_wildcard_must_be_a_whole_level)
{
    static const char *const good[] = {"#", "+", "/", "a/#", "+/+/#", "/+/", "a b"};
    static const char *const bad[] = {"", "a#", "#/", "a/#/b", "a+", "+a", "++"};
    for (size_t i = 0; i < sizeof good / sizeof good[0]; i++) {
        cr_expect_null(topic_check_filter(text(good[i])), "%s", good[i]);
        cr_expect_not_null(topic_check_filter(text(bad[i])), "%s", bad[i]);
    }
}

struct levels {
    const char *names[5];
    size_t count;
    char joined[32];
};

static struct levels random_levels(struct random *random, bool wildcards)
{
    static const char *const names[] = {"", "a", "ab", "$a", "+", "#"};
    struct levels levels = {.count = random_between(random, 1, 4)};
    char *end = levels.joined;
    for (size_t i = 0; i < levels.count; i++) {
        size_t choices = !wildcards ? 4 : i + 1 < levels.count ? 5 : 6;
        levels.names[i] = names[random_below(random, choices)];
        end = stpcpy(stpcpy(end, i > 0 ? "/" : ""), levels.names[i]);
    }
    return levels;
}

static bool levels_match(const struct levels *filter, const struct levels *topic)
{
    for (size_t i = 0; i < filter->count; i++) {
        char first = filter->names[i][0];
        if (i == 0 && (first == '#' || first == '+') && topic->names[0][0] == '$')
            return false;
        if (first == '#')
            return true;
        if (i == topic->count || (first != '+' && strcmp(filter->names[i], topic->names[i]) != 0))
            return false;
    }
    return filter->count == topic->count;
}

Test(topic, agrees_with_matching_level_by_level)
{
    struct random random = random_seeded(1);
    int matches = 0;
    for (int i = 0; i < 100000; i++) {
        struct levels filter = random_levels(&random, true);
        struct levels topic = random_levels(&random, false);
        if (filter.joined[0] == '\0' || topic.joined[0] == '\0')
            continue;
        bool expected = levels_match(&filter, &topic);
        matches += expected;
        if (topic_matches(text(filter.joined), text(topic.joined)) != expected)
            cr_assert_fail("%s against %s should give %d", filter.joined, topic.joined, expected);
    }
    cr_assert_gt(matches, 1000);
}

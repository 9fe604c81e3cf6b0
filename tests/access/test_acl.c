/* The ACL file's meaning, without a broker. */
#include "fixtures.h"

#include "codec/topic.h"

static struct identity named(const char *client_id, const char *user)
{
    return (struct identity){span_of(client_id), span_of(user)};
}

/* `expected` is "rw", "r", "w" or "". */
static void expect_rights(const struct access *access, struct identity who, const char *topic,
                          const char *expected)
{
    const char *rights =
        scratch_printf("%s%s", access_may_read(access, &who, span_of(topic)) ? "r" : "",
                       access_may_write(access, &who, span_of(topic)) ? "w" : "");
    cr_assert_str_eq(rights, expected, "%s: \"%s\", not \"%s\"", topic, rights, expected);
}

static bool may_subscribe(const char *acl, const char *filter)
{
    const struct identity who = named("c", "");
    return access_may_subscribe(load_access(NULL, acl), &who, span_of(filter));
}

Test(acl, no_file_allows_everything_and_an_empty_one_nothing)
{
    expect_rights(load_access(NULL, NULL), named("c", ""), "a", "rw");
    expect_rights(load_access(NULL, ""), named("c", ""), "a", "");
}

Test(acl, topic_lines_belong_to_the_user_named_last)
{
    const struct access *access = load_access(NULL, "topic read open\n"
                                                    "user alice\ntopic a/#\ntopic write in/+\n"
                                                    "user bob\ntopic readwrite two words\n"
                                                    "user alice\ntopic read late\ntopic x/%c\n");
    expect_rights(access, named("c", ""), "open", "r");
    expect_rights(access, named("c", ""), "a", "");
    expect_rights(access, named("c", "alice"), "open", "");
    expect_rights(access, named("c", "alice"), "a", "rw");
    expect_rights(access, named("c", "alice"), "in/1", "w");
    expect_rights(access, named("c", "alice"), "in/1/2", "");
    expect_rights(access, named("c", "alice"), "late", "r");
    expect_rights(access, named("c", "alice"), "x/c", "");
    expect_rights(access, named("c", "alice"), "x/%c", "rw");
    expect_rights(access, named("c", "bob"), "two words", "rw");
    expect_rights(access, named("c", "bob"), "a", "");
    expect_rights(access, named("c", "stranger"), "open", "");
}

Test(acl, a_denial_beats_a_grant_and_own_lines_come_before_patterns)
{
    const struct access *access = load_access(NULL, "pattern #\npattern deny p\n"
                                                    "user alice\ntopic deny a\ntopic a\n"
                                                    "topic b\ntopic deny b\ntopic deny c\n"
                                                    "topic read p\n");
    for (const char *const *topic = WORDS("a", "b", "c"); *topic != NULL; topic++)
        expect_rights(access, named("c", "alice"), *topic, "");
    expect_rights(access, named("c", "alice"), "d", "rw");
    expect_rights(access, named("c", "alice"), "p", "r");
    expect_rights(access, named("c", "bob"), "p", "");
    expect_rights(access, named("c", "bob"), "$SYS/x", "");
}

Test(acl, patterns_fill_in_the_client_id_and_the_user)
{
    const struct access *access = load_access(NULL, "pattern d/%c/#\npattern read u/%u-%c.%x\n");
    expect_rights(access, named("c1", "al"), "d/c1", "rw");
    expect_rights(access, named("c1", "al"), "d/c10", "");
    expect_rights(access, named("c1", "al"), "u/al-c1.%x", "r");
    expect_rights(access, named("c1", ""), "u/-c1.%x", "");
    expect_rights(access, named("%u", "al"), "d/al", "");
}

Test(acl, a_name_cannot_smuggle_in_a_wildcard_a_level_or_a_dollar)
{
    const struct access *access = load_access(NULL, "pattern d/%c/#\npattern %u/#\n");
    for (const char *const *name = WORDS("+", "#", "c1/x", "$SYS"); *name != NULL; name++) {
        const struct identity who = named(*name, *name);
        for (const char *const *topic = WORDS("d/c1/x", "c1/x", "$SYS/x"); *topic != NULL; topic++)
            expect_rights(access, who, *topic, "");
        cr_assert_eq(access_may_subscribe(access, &who, span_of("d/+/x")), **name == '$');
    }
    expect_rights(access, named("odd/id", "al"), "al/x", "rw");

    access = load_access(NULL, "pattern #\npattern deny d/%c/key\n");
    expect_rights(access, named("c1/x", ""), "d/c1/x/key", "");
}

Test(acl, a_filter_is_refused_exactly_when_nothing_under_it_may_be_read)
{
    cr_assert(may_subscribe("topic read a/b", "#"));
    cr_assert(may_subscribe("topic read a/+/c", "+/b/#"));
    cr_assert(may_subscribe("pattern read d/%c", "d/+"));
    cr_assert(may_subscribe("topic a/#\ntopic deny a\ntopic deny a/+", "a/#"));
    cr_assert(may_subscribe("topic a/#\ntopic deny a/+/#", "a/#"));
    cr_assert_not(may_subscribe("topic write a/#", "a/#"));
    cr_assert_not(may_subscribe("pattern read d/%c", "d/other"));
    cr_assert_not(may_subscribe("topic #\ntopic deny a/#", "a/+/c"));
    cr_assert_not(may_subscribe("topic #\ntopic deny a\ntopic deny a/+/#", "a/#"));
    cr_assert_not(may_subscribe("topic #", "$SYS/#"));
    cr_assert_not(may_subscribe("topic $SYS/#", "#"));
}

static const char *random_filter(struct random *random)
{
    static const char *const levels[] = {"a", "c", "+", "+", "%c", "#"};
    const char *filter = levels[random_below(random, 6)];
    for (size_t more = random_below(random, 3); more > 0 && strchr(filter, '#') == NULL; more--)
        filter = scratch_printf("%s/%s", filter, levels[random_below(random, 6)]);
    return filter;
}

/* Tries every topic one level deeper than any rule; "z" stands for the levels that no
 * rule names. */
static bool some_topic_is_readable(const struct access *access, const char *filter)
{
    static const char *const levels[] = {"a", "c", "%c", "z"};
    const struct identity who = named("c", "");
    for (size_t number = 0; number < 256; number++) {
        char topic[16];
        char *end = topic;
        for (size_t depth = 0; depth < 4; depth++) {
            end = stpcpy(stpcpy(end, depth > 0 ? "/" : ""), levels[number >> 2 * depth & 3]);
            if (topic_matches(span_of(filter), span_of(topic)) &&
                access_may_read(access, &who, span_of(topic)))
                return true;
        }
    }
    return false;
}

Test(acl, subscribing_agrees_with_trying_every_topic)
{
    static const char *const starts[] = {"topic read", "topic deny", "pattern read",
                                         "pattern deny"};
    const struct identity who = named("c", "");
    struct random random = random_seeded(6);
    for (int round = 0; round < 300; round++) {
        const char *acl = "";
        for (int line = 0; line < 5; line++) {
            const char *start = starts[random_below(&random, 4)];
            acl = scratch_printf("%s%s %s\n", acl, start, random_filter(&random));
        }
        const struct access *access = load_access(NULL, acl);
        for (int question = 0; question < 5; question++) {
            const char *filter = random_filter(&random);
            cr_assert_eq(access_may_subscribe(access, &who, span_of(filter)),
                         some_topic_is_readable(access, filter), "%s under:\n%s", filter, acl);
        }
    }
}

Test(acl, the_file_reads_the_same_however_it_was_saved)
{
    const struct access *access = load_access(
        NULL,
        "\xef\xbb\xbfuser\talice \r\n\r\n  # topic #\r\n\ttopic\tread \t a b\t\r\ntopic  last");
    expect_rights(access, named("c", "alice"), "a b", "r");
    expect_rights(access, named("c", "alice"), "last", "rw");
}

Test(acl, a_bad_line_is_named_with_its_cause)
{
    expect_refused(NULL, "# one\n\ntopics a\n", ":3: a line must start with user, topic");
    expect_refused(NULL, "topic reed a\n", ":1: the word before the topic must be");
    expect_refused(NULL, "topic deny\n", ":1: the topic is missing");
    expect_refused(NULL, "pattern read a/#/b\n", ":1: # must be a filter's last level");
    expect_refused(NULL, "user\n", ":1: the user's name is missing");
    expect_refused(NULL, "user alice # the boss\n", ":1: a comment needs a line of its own");
    expect_refused(NULL, "topic deny \"a b\"\n", ":1: a value takes no quotes");
}

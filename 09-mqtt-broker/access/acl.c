#include "access/acl.h"

#include "base/hash.h"
#include "base/text_file.h"
#include "codec/topic.h"
#include "reactor/memory.h"

#include <stdlib.h>

/* The lines before the first `user` line are for anonymous clients, and are kept under the
 * name "". */
struct acl_user {
    struct table_link link;
    struct acl_user *older;
    struct span name;
    struct rule_set rules;
};

enum verdict {
    UNDECIDED,
    DENIED,
    GRANTED,
};

static struct acl_user *find_user(const struct acl *acl, struct span name)
{
    struct table_link *link = table_first(&acl->users, hash_bytes(0, name));
    for (; link != NULL; link = table_next(link)) {
        struct acl_user *user = CONTAINER_OF(link, struct acl_user, link);
        if (span_equals(user->name, name))
            return user;
    }
    return NULL;
}

static struct acl_user *find_or_add_user(struct acl *acl, struct span name)
{
    struct acl_user *user = find_user(acl, name);
    if (user != NULL)
        return user;
    user = reactor_alloc(sizeof *user + name.length);
    uint8_t *cursor = (uint8_t *)(user + 1);
    *user = (struct acl_user){.older = acl->newest_user, .name = span_copy(&cursor, name)};
    acl->newest_user = user;
    table_insert(&acl->users, &user->link, hash_bytes(0, name));
    return user;
}

static bool parse_rights(struct span word, enum rights *rights)
{
    static const char *const words[] = {"deny", "read", "write", "readwrite"};
    for (*rights = RIGHTS_DENY; *rights <= RIGHTS_READ_WRITE; ++*rights) {
        if (text_is(word, words[*rights]))
            return true;
    }
    return false;
}

/* `text` is "[RIGHTS] FILTER". A filter may hold spaces if the rights are written out. */
static const char *add_rule(struct rule_set *set, struct span text, bool is_pattern)
{
    enum rights rights;
    struct span filter = text;
    if (!parse_rights(text_next_word(&filter), &rights)) {
        if (filter.length > 0)
            return "the word before the topic must be read, write, readwrite or deny";
        rights = RIGHTS_READ_WRITE;
        filter = text;
    }
    if (filter.length == 0)
        return "the topic is missing";
    const char *fault = text_check_value(filter);
    if (fault == NULL)
        fault = topic_check_filter(filter);
    if (fault != NULL)
        return fault;
    struct rule *rule = rule_new(rights, filter, is_pattern);
    struct rule **list = rights == RIGHTS_DENY ? &set->denials : &set->grants;
    rule->next = *list;
    *list = rule;
    return NULL;
}

static const char *take_line(struct acl *acl, struct acl_user **user, struct span line)
{
    const struct span keyword = text_next_word(&line);
    if (text_is(keyword, "topic"))
        return add_rule(&(*user)->rules, line, false);
    if (text_is(keyword, "pattern"))
        return add_rule(&acl->patterns, line, true);
    if (!text_is(keyword, "user"))
        return "a line must start with user, topic, pattern or #";
    if (line.length == 0)
        return "the user's name is missing";
    *user = find_or_add_user(acl, line);
    return text_check_value(line);
}

int acl_load(struct acl *acl, const char *path)
{
    struct acl_user *user = find_or_add_user(acl, span_of(""));
    struct text_file file;
    text_file_open(&file, path);
    for (struct span line; text_file_next(&file, &line);) {
        const char *fault = take_line(acl, &user, line);
        if (fault != NULL)
            text_file_fail(&file, "%s, in \"%.*s\"", fault, SPAN_ARGUMENTS(line));
    }
    return text_file_close(&file);
}

static void free_rules(struct rule *rule)
{
    for (struct rule *next; rule != NULL; rule = next) {
        next = rule->next;
        free(rule);
    }
}

void acl_free(struct acl *acl)
{
    for (struct acl_user *user = acl->newest_user, *older; user != NULL; user = older) {
        older = user->older;
        free_rules(user->rules.denials);
        free_rules(user->rules.grants);
        free(user);
    }
    free_rules(acl->patterns.denials);
    free_rules(acl->patterns.grants);
    table_free(&acl->users);
}

static const struct rule_set *own_rules(const struct acl *acl, const struct identity *who)
{
    static const struct rule_set none;
    const struct acl_user *user = find_user(acl, who->user);
    return user != NULL ? &user->rules : &none;
}

/* A client whose name is unsafe for a pattern (see rule_is_safe_for) gets the stricter answer: such
 * a pattern grants it nothing, and such a `pattern deny` denies it every topic. */
static enum verdict judge(const struct rule_set *set, const struct identity *who,
                          enum rights wanted, struct span topic)
{
    for (const struct rule *rule = set->denials; rule != NULL; rule = rule->next) {
        if (!rule_is_safe_for(rule, who) || rule_matches(rule, who, topic))
            return DENIED;
    }
    for (const struct rule *rule = set->grants; rule != NULL; rule = rule->next) {
        if ((rule->rights & wanted) && rule_matches(rule, who, topic) &&
            rule_is_safe_for(rule, who))
            return GRANTED;
    }
    return UNDECIDED;
}

bool acl_permits(const struct acl *acl, const struct identity *who, enum rights wanted,
                 struct span topic)
{
    enum verdict verdict = judge(own_rules(acl, who), who, wanted, topic);
    if (verdict == UNDECIDED)
        verdict = judge(&acl->patterns, who, wanted, topic);
    return verdict == GRANTED;
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static size_t deepest(const struct rule *rule)
{
    size_t levels = 0;
    for (; rule != NULL; rule = rule->next)
        levels = larger(levels, rule_fixed_levels(rule->filter));
    return levels;
}

/* Whether some topic matches both `grant` and `filter`, and is not denied. There are endlessly many
 * topics, but one example for each number of levels is enough (see rule_example). We can stop one
 * level below the deepest denial, because no denial can tell deeper topics apart. */
static bool grant_leaves_a_topic(const struct acl *acl, const struct identity *who,
                                 const struct rule *grant, struct span filter, size_t denial_levels)
{
    const size_t fewest = larger(rule_fixed_levels(filter), rule_fixed_levels(grant->filter));
    bool readable = false;
    for (size_t levels = fewest; !readable && levels <= larger(fewest, denial_levels) + 1;
         levels++) {
        const struct span example = rule_example(grant, who, filter, levels);
        readable = example.length > 0 && acl_permits(acl, who, RIGHTS_READ, example);
        free((uint8_t *)example.data);
    }
    return readable;
}

bool acl_permits_some_of(const struct acl *acl, const struct identity *who, struct span filter)
{
    const struct rule_set *sets[] = {own_rules(acl, who), &acl->patterns};
    const size_t denial_levels = larger(deepest(sets[0]->denials), deepest(sets[1]->denials));
    for (size_t i = 0; i < sizeof sets / sizeof sets[0]; i++) {
        for (const struct rule *grant = sets[i]->grants; grant != NULL; grant = grant->next) {
            if ((grant->rights & RIGHTS_READ) &&
                grant_leaves_a_topic(acl, who, grant, filter, denial_levels))
                return true;
        }
    }
    return false;
}

/* One `topic` or `pattern` line of the ACL file, and the topics that it covers. No system calls. */
#ifndef ACCESS_RULE_H
#define ACCESS_RULE_H

#include "access/access.h"

enum rights {
    RIGHTS_DENY = 0,
    RIGHTS_READ = 1,
    RIGHTS_WRITE = 2,
    RIGHTS_READ_WRITE = RIGHTS_READ | RIGHTS_WRITE,
};

struct rule {
    struct rule *next;
    enum rights rights;
    struct span filter;
    size_t client_ids; /* how many %c are to be filled in: none in a `topic` line */
    size_t users;      /* and how many %u */
};

/* Copies the filter, which must be valid. Release with free(). */
struct rule *rule_new(enum rights rights, struct span filter, bool is_pattern);

/* False if a name that the rule uses has a +, # or / in it. With the pattern "home/%c/#", the
 * client id "alice/lamp" would otherwise reach topics that belong to the client "alice". */
bool rule_is_safe_for(const struct rule *rule, const struct identity *who);

/* A pattern with %u never matches for an anonymous client. */
bool rule_matches(const struct rule *rule, const struct identity *who, struct span topic);

/* The levels of a filter, not counting a last #. */
size_t rule_fixed_levels(struct span filter);

/* Makes a topic of `levels` levels that both the rule and `filter` match, or an empty span if there
 * is none. The caller frees its data.
 *
 * Where both have a wildcard, the topic gets the level "+". For the rule "a/+/+" and the filter
 * "+/b/#", it is "a/b/+". A denial can match that last level only with a wildcard of its own. So if
 * the example is denied, then so is every topic that it stands for. */
struct span rule_example(const struct rule *rule, const struct identity *who, struct span filter,
                         size_t levels);

#endif

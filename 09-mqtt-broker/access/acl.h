/* The access control list (ACL), in mosquitto's format: who may read and write which topics.
 *
 * The `topic` lines of the client's user are tried first. If none of them matches, the `pattern`
 * lines are tried. Within either set a denial beats a grant, and a topic that no line matches is
 * denied. Once loaded the ACL never changes, so any thread may use it. */
#ifndef ACCESS_ACL_H
#define ACCESS_ACL_H

#include "access/rule.h"
#include "base/table.h"

struct rule_set {
    struct rule *denials;
    struct rule *grants;
};

struct acl_user;

/* Starts from zeroed memory. */
struct acl {
    struct table users; /* by name, so that a check never walks other users' rules */
    struct acl_user *newest_user;
    struct rule_set patterns;
};

/* Returns 0, or logs every bad line and returns a negative errno. Free the ACL either way. */
int acl_load(struct acl *acl, const char *path);
void acl_free(struct acl *acl);

bool acl_permits(const struct acl *acl, const struct identity *who, enum rights wanted,
                 struct span topic);

/* Whether the client may read at least one of the topics that the filter matches. */
bool acl_permits_some_of(const struct acl *acl, const struct identity *who, struct span filter);

#endif

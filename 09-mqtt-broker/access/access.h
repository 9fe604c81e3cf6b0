/* The password file and the ACL file, as they were at one moment. It never changes, so any thread
 * may use it. A reload makes a new one, and the old one is freed when its last user releases it. */
#ifndef ACCESS_ACCESS_H
#define ACCESS_ACCESS_H

#include "include/broker.h"

struct access;

/* Either path may be NULL. Returns 0 and one reference; or logs the file, line and cause of each
 * error, and returns a negative errno. It blocks, and must come after hash_seed. */
int access_load(struct access **access, const char *password_file, const char *acl_file);
void access_retain(struct access *access);
void access_release(struct access *access);

bool access_has_passwords(const struct access *access);
bool access_has_acl(const struct access *access);
bool access_has_user(const struct access *access, struct span user); /* in the password file */

/* Slow on purpose, for unknown users too: never call it on a loop. */
bool access_password_matches(const struct access *access, struct span user, struct span password);

/* Whether a user who logged in under `before` would have got in under `now` as well. */
bool access_login_stands(const struct access *before, const struct access *now, struct span user);

/* All true when there is no ACL file. Topics and filters are valid ones, with no $share or $delayed
 * prefix. A filter is refused only if no topic that it matches may be read. */
bool access_may_write(const struct access *access, const struct identity *who, struct span topic);
bool access_may_read(const struct access *access, const struct identity *who, struct span topic);
bool access_may_subscribe(const struct access *access, const struct identity *who,
                          struct span filter);

#endif

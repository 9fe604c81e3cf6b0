/* Gives the password file and the ACL file to the broker, as the same two hooks that any program on
 * the library can supply. Any thread. */
#ifndef ACCESS_ACCESS_HOOKS_H
#define ACCESS_ACCESS_HOOKS_H

#include "access/access.h"

/* The result takes over the caller's reference to `access`. */
struct access_rules access_hooks_for(struct access *access, bool allows_anonymous);

#endif

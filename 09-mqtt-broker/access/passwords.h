/* The password file, as mosquitto_passwd writes it. A line is NAME:$7$ITERATIONS$SALT$HASH, or
 * NAME:$6$SALT$HASH in the older format. Once loaded it never changes, so any thread may use it. */
#ifndef ACCESS_PASSWORDS_H
#define ACCESS_PASSWORDS_H

#include "base/span.h"

struct account;

/* Starts from zeroed memory. */
struct passwords {
    struct account *accounts; /* sorted by name */
    size_t count;
    size_t capacity;
};

/* Returns 0, or logs every bad line and returns a negative errno. Free the passwords either way. */
int passwords_load(struct passwords *passwords, const char *path);
void passwords_free(struct passwords *passwords);

bool passwords_have_user(const struct passwords *passwords, struct span user);

/* Hashing is slow on purpose, to make guessing expensive. Never call this on a loop. */
bool passwords_match(const struct passwords *passwords, struct span user, struct span password);

/* Compares two versions of the file. True if the user has the same hash in both, or is
 * in neither. */
bool passwords_agree(const struct passwords *a, const struct passwords *b, struct span user);

#endif

/* What a homework is marked by: groups of tests, each with a weight. */
#ifndef CLASS_SCHEME_H
#define CLASS_SCHEME_H

#include <stddef.h>

enum {
    SCHEME_MOST_GROUPS = 9
};

struct group {
    const char *name; /* a group of `make check`; with a step, a stage's number */
    double weight;
    int steps; /* with a step: how many of that stage's steps are marked */
};

struct scheme {
    const char *stage; /* "04", or NULL when the homework is a step of `make learn` */
    const char *step;  /* "04.2", or NULL */
    struct group groups[SCHEME_MOST_GROUPS];
    size_t group_count;
};

/* Each fails with a message that names the fault. `weights_path` may be "", for the default. */
struct scheme scheme_of_stage(int stage, const char *weights_path);
struct scheme scheme_of_step(const char *step, const char *weights_path);

/* The group's index, or -1. */
int scheme_find(const struct scheme *scheme, const char *name);

double scheme_full_marks(const struct scheme *scheme);

#endif

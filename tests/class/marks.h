/* One student's marks. They are filled in by a process of their own, in shared memory, so they hold
 * no pointer but the name, which both processes have. */
#ifndef CLASS_MARKS_H
#define CLASS_MARKS_H

#include "class/scheme.h"

#include <stdbool.h>

enum {
    MARKS_REASON_BYTES = 400,
    MARKS_MOST_FINDINGS = 128,
    MARKS_FINDING_BYTES = 120
};

struct score {
    int passed, failed;
    bool is_void; /* none of its tests could be judged here, so the group has no mark */
};

/* Something that went wrong at least once. The class's summary counts the students who
 * have each. */
struct finding {
    bool is_diagnosis; /* otherwise it is the name of a test that failed */
    char name[MARKS_FINDING_BYTES];
};

struct marks {
    const char *student;
    bool is_complete;
    struct score scores[SCHEME_MOST_GROUPS];
    char reason[MARKS_REASON_BYTES]; /* why the mark needs a look, or "" */
    struct finding findings[MARKS_MOST_FINDINGS];
    size_t finding_count;
};

/* A group earns its weight times the share of its tests that passed. */
double marks_of_group(const struct marks *marks, const struct scheme *scheme, size_t group);
double marks_total(const struct marks *marks, const struct scheme *scheme);

/* With at most two decimal places. */
const char *marks_format(double marks);

/* Each ignores what the marks have already. */
void marks_add_reason(struct marks *marks, const char *reason);
void marks_add_finding(struct marks *marks, bool is_diagnosis, const char *name);

#endif

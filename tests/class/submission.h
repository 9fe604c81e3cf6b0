/* Builds and marks one student's folder. */
#ifndef CLASS_SUBMISSION_H
#define CLASS_SUBMISSION_H

#include "class/marks.h"

struct submission {
    const struct scheme *scheme;
    const char *folder;  /* the student's, which is only read */
    const char *results; /* an existing folder, for report.txt and the replays */
    int seconds;         /* the most that the build, or one group, may take */
};

/* Call it in a process that has no children: see contain.h. */
void submission_mark(const struct submission *submission, struct marks *marks);

#endif

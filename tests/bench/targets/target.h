/* The project's performance targets. Each is measured and then judged by computation: a figure that
 * is missing, because a run went wrong, never meets its target. */
#ifndef TARGET_H
#define TARGET_H

#include "options.h"
#include "report/report.h"

#include <limits.h>

struct judge {
    const struct options *options;
    size_t met;
    size_t missed;
    char verdicts[8192]; /* printed together at the end */
};

void judge_verdict(struct judge *judge, bool met, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Runs the study and prints its tables. A fault in it is a miss. */
void judge_run(struct judge *judge, struct study *study);

/* Sorts the figures. NaN if one of them is, since a run that went wrong meets no target. */
double judge_median(double *figures, size_t count);

/* The path of ninebench's own program. */
void target_find_self(char path[PATH_MAX]);

void target_reactor(struct judge *judge);
void target_broker(struct judge *judge);
void target_store(struct judge *judge);

/* Makes a new data folder under --out, appends the flags that use it, and returns its path. */
const char *durable_flags(const struct options *options, char flags[COMMAND_SIZE]);

/* Parts of target_store. */
void durable_judge_pairs(struct judge *judge);
void durable_judge_lone(struct judge *judge);
void durable_judge_retained(struct judge *judge);

#endif

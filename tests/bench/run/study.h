/* A comparison: every scenario against every contender that it suits, several times.
 * The runs are interleaved, so that a machine's slow minute falls on all contenders alike. */
#ifndef STUDY_H
#define STUDY_H

#include "run/trial.h"

enum {
    MAX_REPEAT = 25,
    MAX_SCENARIOS = 32,
    MAX_CONTENDERS = 20
};

/* The runs of one scenario against one contender. They stop at the first that is not OK. */
struct cell {
    size_t run_count;
    struct result runs[MAX_REPEAT];
};

struct spread {
    double median;
    double low;
    double high;
};

struct study {
    const struct machine *machine;
    size_t repeat;
    bool quiet; /* shows progress on a terminal only */
    const char *profiler;
    struct scenario scenarios[MAX_SCENARIOS];
    size_t scenario_count;
    struct contender contenders[MAX_CONTENDERS];
    size_t contender_count;
    struct cell cells[MAX_SCENARIOS][MAX_CONTENDERS];
};

/* Release it with free. */
struct study *study_create(const struct machine *machine, size_t repeat);

/* Shrinks the scenario to the descriptor limit if it must. */
void study_add_scenario(struct study *study, struct scenario scenario);
void study_add_contender(struct study *study, struct contender contender);

/* A server takes a scenario in a protocol that it speaks. One that varies the number of worker
 * threads is only for servers that have such a setting. */
bool scenario_suits(const struct scenario *scenario, const struct contender *contender);

/* Shows progress on stderr. */
void study_run(struct study *study);
size_t study_count_faults(const struct study *study);
uint64_t study_count_checked(const struct study *study);

/* The run that went wrong, or NULL. */
const struct result *cell_trouble(const struct cell *cell);

/* Sorts the values, of which there is at least one. */
struct spread spread_of(double *values, size_t count);

/* NaN if the cell has no runs, or one that went wrong. */
struct spread cell_spread(const struct cell *cell, enum metric metric);
double cell_median(const struct cell *cell, enum metric metric);

/* Was the generator at its limit, at full speed, while the server had time to spare? */
bool cell_generator_limited(const struct cell *cell);

/* Does the generator's own lateness explain much of a high p99? */
bool cell_generator_late(const struct cell *cell);

#endif

/* How the CPUs are divided between the server and the generator. This is arithmetic alone, so that
 * it can be tested for machines that we do not have. */
#ifndef PLACEMENT_H
#define PLACEMENT_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

struct cpu {
    size_t number;
    size_t core; /* equal for the hardware threads of one core */
};

/* What is asked for. A 0 leaves the choice to placement_divide. */
struct placement_wish {
    size_t server_cpus;
    size_t generator_threads;
};

struct placement {
    cpu_set_t server;
    cpu_set_t generator;
    size_t server_cpus;
    size_t generator_cpus;
    size_t generator_threads;
    bool is_shared; /* there are too few CPUs to divide, so both sides have them all */
};

/* By default the generator has half of the CPUs, rounded down, with a thread for each, and the
 * server has the rest. An echo costs its client about as much as its server, so with less the
 * generator would be the limit. There are from 1 to CPU_SETSIZE `cpus`. */
struct placement placement_divide(const struct cpu *cpus, size_t count, struct placement_wish wish);

/* Whether a second thread in the server can run beside its first, and so could make it faster. */
bool placement_can_scale(const struct placement *placement);

/* The placement as a sentence for a report. */
void placement_explain(const struct placement *placement, char *text, size_t size);

#endif

/* The machine: its CPUs, its descriptor limit, and the facts that a report records about it. */
#ifndef MACHINE_H
#define MACHINE_H

#include "engine/load.h"
#include "run/placement.h"

struct machine {
    cpu_set_t cpus;                   /* those that ninebench was started on */
    struct cpu cpu_list[CPU_SETSIZE]; /* the same, with their cores */
    size_t cpu_count;
    size_t generator_threads; /* as the user asked, or 0 for a fair share of the CPUs */
    size_t descriptor_limit;
};

struct machine_facts {
    char processor[128];
    char memory[48];
    char kernel[200];
    char commit[64];
    char date[32];
};

/* Also raises the soft descriptor limit to the hard one. */
void machine_init(struct machine *machine);
void machine_describe(struct machine_facts *facts, const char *root);

/* The division of the CPUs in which the server has `wanted` of them, or its fair share for 0. */
struct placement machine_divide(const struct machine *machine, size_t wanted);

/* The same, and moves the calling thread, with those that it starts later, to the generator's. */
struct placement machine_place(const struct machine *machine, size_t wanted);

/* The same, as a sentence for a report. */
void machine_explain_placement(const struct machine *machine, size_t wanted, char *text,
                               size_t size);

/* Shrinks a load to the descriptor limit. True if it had to. */
bool machine_fit(const struct machine *machine, struct load *load);

#endif

/* CPUs, descriptors and facts about the machine. See machine.h. */
#include "run/machine.h"

#include "base/base.h"
#include "base/format.h"
#include "run/process.h"
#include "run/usage.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

/* The kernel lists the hardware threads of each CPU's core, and the first of them names
 * the core. */
static size_t find_core(size_t cpu)
{
    char path[96];
    char siblings[32];
    text_set(path, sizeof path, "/sys/devices/system/cpu/cpu%zu/topology/thread_siblings_list",
             cpu);
    proc_field(path, "", siblings, sizeof siblings);
    return siblings[0] == '\0' ? cpu : strtoul(siblings, NULL, 10);
}

void machine_init(struct machine *machine)
{
    struct rlimit limit;
    *machine = (struct machine){0};
    if (sched_getaffinity(0, sizeof machine->cpus, &machine->cpus) < 0 ||
        getrlimit(RLIMIT_NOFILE, &limit) < 0)
        fatal("cannot read this process's limits: %s", strerror(errno));
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) < 0)
        fatal("cannot raise the descriptor limit: %s", strerror(errno));
    machine->descriptor_limit = (size_t)limit.rlim_cur;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &machine->cpus))
            machine->cpu_list[machine->cpu_count++] = (struct cpu){cpu, find_core(cpu)};
    }
}

static void find_commit(const char *root, char *commit, size_t size)
{
    char command[PATH_MAX + 64] = "git -C ";
    shell_append_quoted(command, sizeof command, root);
    text_append(command, sizeof command, " describe --always --dirty 2>/dev/null");
    struct machine machine;
    struct process git;
    machine_init(&machine);
    process_start(&git, command, &machine.cpus);
    while (!process_has_ended(&git))
        clock_sleep(MILLISECOND);
    process_last_words(&git, commit, size);
    if (process_stop(&git, SIGKILL) != 0)
        text_set(commit, size, "unknown");
}

void machine_describe(struct machine_facts *facts, const char *root)
{
    proc_field("/proc/cpuinfo", "model name", facts->processor, sizeof facts->processor);
    struct utsname system;
    if (uname(&system) < 0)
        fatal("cannot name the kernel: %s", strerror(errno));
    if (facts->processor[0] == '\0')
        text_set(facts->processor, sizeof facts->processor, "%s", system.machine);
    text_set(facts->kernel, sizeof facts->kernel, "%s %s", system.sysname, system.release);
    double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    text_set(facts->memory, sizeof facts->memory, "%s", format_bytes(memory).text);
    find_commit(root, facts->commit, sizeof facts->commit);
    struct tm now;
    gmtime_r(&(time_t){time(NULL)}, &now);
    strftime(facts->date, sizeof facts->date, "%Y-%m-%d %H:%M UTC", &now);
}

struct placement machine_divide(const struct machine *machine, size_t wanted)
{
    return placement_divide(machine->cpu_list, machine->cpu_count,
                            (struct placement_wish){wanted, machine->generator_threads});
}

struct placement machine_place(const struct machine *machine, size_t wanted)
{
    struct placement placement = machine_divide(machine, wanted);
    if (sched_setaffinity(0, sizeof placement.generator, &placement.generator) < 0)
        fatal("cannot choose the generator's CPUs: %s", strerror(errno));
    return placement;
}

void machine_explain_placement(const struct machine *machine, size_t wanted, char *text,
                               size_t size)
{
    struct placement placement = machine_divide(machine, wanted);
    placement_explain(&placement, text, size);
}

bool machine_fit(const struct machine *machine, struct load *load)
{
    /* A server needs descriptors of its own: listeners, logs, and a few for each loop. So does each
     * of the generator's threads. */
    size_t reserve = 48 + 4 * (machine->cpu_count + machine->generator_threads);
    if (machine->descriptor_limit < reserve + 16)
        fatal("the descriptor limit of %zu is too low: raise the hard one (ulimit -Hn)",
              machine->descriptor_limit);
    size_t room = machine->descriptor_limit - reserve;
    if (load_sockets(load) <= room)
        return false;
    size_t idle = load->idle;
    load->idle = 0;
    while (load_sockets(load) > room)
        load->connections--;
    room -= load_sockets(load);
    load->idle = idle < room ? idle : room;
    return true;
}

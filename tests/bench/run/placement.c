/* Divides the CPUs. See placement.h. */
#include "run/placement.h"

#include "base/base.h"

#include <stdlib.h>
#include <string.h>

static int compare_by_core(const void *left, const void *right)
{
    const struct cpu *one = left;
    const struct cpu *other = right;
    if (one->core != other->core)
        return one->core < other->core ? -1 : 1;
    return (one->number > other->number) - (one->number < other->number);
}

static struct placement count_shares(size_t count, struct placement_wish wish)
{
    size_t threads = wish.generator_threads;
    size_t reserved = wish.server_cpus > 0 ? wish.server_cpus : 1;
    size_t fair_share = count > 1 ? count / 2 : 1;
    if (reserved >= count)
        return (struct placement){.server_cpus = count,
                                  .generator_cpus = count,
                                  .generator_threads = threads > 0 ? threads : fair_share,
                                  .is_shared = true};
    size_t generator_cpus = threads > 0 ? threads : fair_share;
    if (generator_cpus > count - reserved)
        generator_cpus = count - reserved;
    return (struct placement){.server_cpus =
                                  wish.server_cpus > 0 ? wish.server_cpus : count - generator_cpus,
                              .generator_cpus = generator_cpus,
                              .generator_threads = threads > 0 ? threads : generator_cpus};
}

/* The two sides take their CPUs from opposite ends of a list that keeps each core's hardware
 * threads together. A server that shared a core with the generator would be slowed by it. The
 * server has the far end from CPU 0, which tends to take the interrupts. */
struct placement placement_divide(const struct cpu *cpus, size_t count, struct placement_wish wish)
{
    struct cpu sorted[CPU_SETSIZE];
    memcpy(sorted, cpus, count * sizeof cpus[0]);
    qsort(sorted, count, sizeof sorted[0], compare_by_core);
    struct placement placement = count_shares(count, wish);
    for (size_t i = 0; i < placement.generator_cpus; i++)
        CPU_SET(sorted[i].number, &placement.generator);
    for (size_t i = count - placement.server_cpus; i < count; i++)
        CPU_SET(sorted[i].number, &placement.server);
    return placement;
}

bool placement_can_scale(const struct placement *placement)
{
    return !placement->is_shared && placement->server_cpus > 1;
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

void placement_explain(const struct placement *placement, char *text, size_t size)
{
    size_t server = placement->server_cpus;
    size_t generator = placement->generator_cpus;
    if (placement->is_shared)
        text_set(text, size, "Server and generator share %zu CPU%s", server, plural(server));
    else if (server == 1 && generator == 1)
        text_set(text, size, "Server and generator have one CPU each");
    else
        text_set(text, size, "The server has %zu CPU%s and the generator %zu other%s", server,
                 plural(server), generator, plural(generator));
    text_append(text, size, "%s.",
                placement_can_scale(placement) ? "" : ", so more threads cannot show a speed-up");
    if (placement->generator_threads > 1)
        text_append(text, size, " The generator runs up to %zu threads.",
                    placement->generator_threads);
}

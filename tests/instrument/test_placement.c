/* How ninebench divides the CPUs, on machines of every size. */
#include "run/placement.h"

#include <criterion/criterion.h>
#include <string.h>

/* As on many laptops, CPU n and CPU n + cores are the two hardware threads of one core. */
static struct placement divide(size_t count, size_t cores, struct placement_wish wish)
{
    struct cpu cpus[CPU_SETSIZE];
    for (size_t i = 0; i < count; i++)
        cpus[i] = (struct cpu){i, i % cores};
    return placement_divide(cpus, count, wish);
}

static void expect_shares(struct placement placement, size_t server, size_t generator,
                          size_t threads)
{
    cr_assert_eq(placement.server_cpus, server);
    cr_assert_eq((size_t)CPU_COUNT(&placement.server), server);
    cr_assert_eq(placement.generator_cpus, generator);
    cr_assert_eq((size_t)CPU_COUNT(&placement.generator), generator);
    cr_assert_eq(placement.generator_threads, threads);
    cpu_set_t both;
    CPU_AND(&both, &placement.server, &placement.generator);
    cr_assert_eq((size_t)CPU_COUNT(&both), placement.is_shared ? server : 0);
}

Test(placement, the_generator_has_half_of_the_cpus_and_the_server_the_rest)
{
    for (size_t count = 2; count <= CPU_SETSIZE; count += count < 17 ? 1 : 53) {
        struct placement placement = divide(count, count, (struct placement_wish){0});
        expect_shares(placement, count - count / 2, count / 2, count / 2);
        cr_assert_not(placement.is_shared);
        cr_assert_eq(placement_can_scale(&placement), count > 2);
    }
}

Test(placement, a_server_that_wants_some_cpus_gets_just_those)
{
    expect_shares(divide(8, 8, (struct placement_wish){.server_cpus = 1}), 1, 4, 4);
    expect_shares(divide(8, 8, (struct placement_wish){.server_cpus = 6}), 6, 2, 2);
}

Test(placement, more_generator_threads_take_more_cpus_but_never_the_last)
{
    expect_shares(divide(8, 8, (struct placement_wish){.generator_threads = 1}), 7, 1, 1);
    expect_shares(divide(8, 8, (struct placement_wish){.generator_threads = 6}), 2, 6, 6);
    expect_shares(divide(8, 8, (struct placement_wish){.generator_threads = 20}), 1, 7, 20);
}

Test(placement, too_few_cpus_are_shared_and_the_report_says_so)
{
    expect_shares(divide(1, 1, (struct placement_wish){0}), 1, 1, 1);
    struct placement placement = divide(2, 2, (struct placement_wish){.server_cpus = 2});
    expect_shares(placement, 2, 2, 1);
    char text[200];
    placement_explain(&placement, text, sizeof text);
    cr_assert_str_eq(text,
                     "Server and generator share 2 CPUs, so more threads cannot show a speed-up.");
}

Test(placement, the_two_sides_do_not_share_a_core)
{
    struct placement placement = divide(8, 4, (struct placement_wish){0});
    expect_shares(placement, 4, 4, 4);
    for (size_t cpu = 0; cpu < 4; cpu++)
        cr_assert_eq(CPU_ISSET(cpu, &placement.server), CPU_ISSET(cpu + 4, &placement.server));
    cr_assert(CPU_ISSET(0, &placement.generator));
}

Test(placement, only_the_cpus_that_ninebench_was_started_on_are_used)
{
    const struct cpu cpus[] = {{3, 3}, {9, 9}};
    struct placement placement = placement_divide(cpus, 2, (struct placement_wish){0});
    expect_shares(placement, 1, 1, 1);
    cr_assert(CPU_ISSET(3, &placement.generator) && CPU_ISSET(9, &placement.server));
}

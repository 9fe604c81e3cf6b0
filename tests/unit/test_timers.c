/* The timer heap of stages 06 and 07, against a plain array of deadlines. */
#include "harness/harness.h"
#include "support/clock.h"
#include "timers.h"

#include <criterion/criterion.h>

enum {
    TIMER_COUNT = 100
};

static int64_t deadlines[TIMER_COUNT];
static int64_t now;

static int64_t earliest(void)
{
    int64_t found = NEVER;
    for (size_t i = 0; i < TIMER_COUNT; i++)
        found = deadlines[i] < found ? deadlines[i] : found;
    return found;
}

static void expect_earliest_and_due(void *context)
{
    int64_t *deadline = context;
    cr_assert(*deadline == earliest() && *deadline <= now);
    *deadline = NEVER;
}

Test(timers, any_mix_of_setting_moving_and_cancelling_fires_each_once_and_in_order)
{
    struct random random = random_seeded(1);
    struct timers timers = {0};
    struct timer items[TIMER_COUNT];
    for (size_t i = 0; i < TIMER_COUNT; i++) {
        deadlines[i] = NEVER;
        items[i] = (struct timer){.on_time = expect_earliest_and_due, .context = &deadlines[i]};
    }
    for (now = 0; now < 10000; now++) {
        size_t i = random_below(&random, TIMER_COUNT);
        deadlines[i] =
            random_below(&random, 4) == 0 ? NEVER : now + (int64_t)random_below(&random, 200);
        timers_set(&timers, &items[i], deadlines[i]);
        timers_run(&timers, now);
        cr_assert(timers_next(&timers) == earliest() && earliest() > now);
    }
    timers_free(&timers);
}

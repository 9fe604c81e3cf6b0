/* The harness's fake clock, as another program reads it. */
#include "harness/harness.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum {
    HOUR_MS = 3600 * 1000
};

static int64_t date_in_seconds(void)
{
    return strtoll(process_output(process_run("date", WORDS("+%s"))), NULL, 10);
}

Test(fake_clock, the_date_can_be_set_back_and_forward_while_the_monotonic_clock_stands)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    const int64_t date = date_in_seconds();
    const int64_t now_ms = fake_clock_now_ms();

    fake_clock_shift_wall(-HOUR_MS);
    cr_assert_eq(date_in_seconds(), date - 3600);
    fake_clock_shift_wall(3 * HOUR_MS);
    cr_assert_eq(date_in_seconds(), date + 2 * 3600);
    cr_assert_eq(fake_clock_now_ms(), now_ms);

    fake_clock_advance(HOUR_MS);
    cr_assert_eq(date_in_seconds(), date + 3 * 3600);
    cr_assert_eq(fake_clock_now_ms(), now_ms + HOUR_MS);
}

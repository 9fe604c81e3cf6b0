/* `make check` as its user sees it. tests/interop/marker.sh tries every planted bug. */
#include "harness/harness.h"

#include <criterion/criterion.h>
#include <string.h>

struct marks {
    int status;
    const char *output, *folder;
};

static struct marks check(int stage, const char *server, const char *pattern)
{
    const char *folder = scratch_printf("%s/my marks", scratch_folder());
    struct process *run =
        process_start("env",
                      WORDS("-u", "BXFI_MAP", "tests/blackbox/check.sh",
                            scratch_printf("%02d", stage), server, pattern, folder),
                      NULL);
    while (!process_has_ended(run))
        deadline_sleep_ms(10);
    return (struct marks){run->status, process_output(run), folder};
}

static void expect_in(const char *text, const char *part)
{
    cr_assert_not_null(strstr(text, part), "\"%s\" is not in:\n%s", part, text);
}

static void expect_wrong_model(int server, int stage, const char *reason)
{
    const struct marks marks = check(stage, stage_server_path(server), "model/*");
    cr_assert_eq(marks.status, 1, "%d passed as %d", server, stage);
    expect_in(marks.output, "[wrong-model]");
    expect_in(marks.output, "model: 0 of");
    for (char *at = (char *)marks.output; (at = strstr(at, "\n    "));)
        memmove(at, at + 4, strlen(at + 4) + 1);
    expect_in(marks.output, reason);
}

/* 06 is an edge-triggered server, and 09 has the loops of 08, so those two pass the stage before.
 */
Test(neighbours, the_first_five_fail_the_stage_after)
{
    expect_wrong_model(1, 2, "and slept there");
    expect_wrong_model(2, 3, "in select");
    expect_wrong_model(3, 4, "in poll");
    expect_wrong_model(4, 5, "that is level-triggered");
    expect_wrong_model(5, 6, "one word went unanswered");
}

Test(neighbours, the_first_five_fail_the_stage_before)
{
    expect_wrong_model(2, 1, "in select");
    expect_wrong_model(3, 2, "in poll");
    expect_wrong_model(4, 3, "in epoll_wait");
    expect_wrong_model(5, 4, "that is edge-triggered");
}

Test(neighbours, the_reactors_and_the_broker_fail_each_others)
{
    expect_wrong_model(7, 6, "came back from another thread");
    expect_wrong_model(6, 7, "has one thread");
    expect_wrong_model(7, 8, "also reads it");
    expect_wrong_model(8, 7, "and another read it");
    expect_wrong_model(8, 9, "granted only QoS 0");
    expect_wrong_model(1, 7, "and slept there");
}

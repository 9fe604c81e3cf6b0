/* The core's rules of ownership are asserted. Each test has programs/misuse.c break one. */
#include "harness/harness.h"

#include <criterion/criterion.h>
#include <signal.h>

static struct process *run_misuse(const char *misuse)
{
    return process_run(stage_program_path("broker", "misuse"), WORDS(misuse));
}

static void expect_assertion(const char *misuse, const char *text)
{
    struct process *program = run_misuse(misuse);
    cr_assert_eq(program->status, 128 + SIGABRT);
    process_await_log(program, text);
}

Test(assertions, none_fires_when_the_rules_are_kept)
{
    process_expect_success(run_misuse("nothing"));
}

Test(assertions, another_thread_may_not_look_at_a_loops_sessions)
{
    expect_assertion("owner", "only the owner loop may touch");
}

Test(assertions, locks_may_not_be_taken_out_of_order)
{
    expect_assertion("lock-order", "in the order of their ranks");
}

Test(assertions, nothing_may_publish_in_the_middle_of_routing)
{
    expect_assertion("re-entry", "routing must not be re-entered");
}

/* Linked into every Criterion runner: turns a helper's failure into a failed test, and reports the
 * run in one line. Under `make check`, blackbox/marks.c reports instead. The hooks run in
 * Criterion's own process. */
#include "harness/deadline.h"
#include "harness/fail.h"

#include <criterion/criterion.h>
#include <criterion/hooks.h>
#include <criterion/options.h>
#include <criterion/stats.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Stops a test that hangs outside the harness, whose own waits give up much sooner. */
enum {
    TEST_LIMIT_S = 150
};

void harness_abort(const char *message)
{
    cr_assert_fail("%s", message);
    abort();
}

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static int64_t began_ms;
static bool pattern_matched;

/* A test that the pattern leaves out never gets here; one that will skip itself does. */
ReportHook(PRE_TEST)(struct criterion_test *test)
{
    (void)test;
    pattern_matched = true;
}

ReportHook(POST_ALL)(struct criterion_global_stats *run)
{
    const size_t tests_run = run->tests_passed + run->tests_failed;
    if (getenv("NINESTEP_RESULTS"))
        return;
    printf("%-10s %-8s %-5s %4zu of %4zu passed in %.1f s%s\n", setting("NINESTEP_SUITE"),
           setting("NINESTEP_RUN"), setting("NINESTEP_VARIANT"), run->tests_passed, tests_run,
           (double)(deadline_now_ms() - began_ms) / 1000, run->tests_failed ? "  FAILED" : "");
    fflush(stdout);
}

/* Criterion's logger, less the synthesis that the hook above replaces. */
static struct criterion_logger logger;

int main(int argc, char **argv)
{
    /* Each test is this program started again, and criterion_initialize does not return there. */
    if (getenv("BXFI_MAP"))
        alarm(TEST_LIMIT_S);
    struct criterion_test_set *tests = criterion_initialize();
    bool passed = true;
    if (criterion_handle_args(argc, argv, true)) {
        logger = *criterion_options.logger;
        logger.log_post_all = NULL;
        if (getenv("NINESTEP_RESULTS"))
            logger = (struct criterion_logger){0};
        criterion_options.logger = &logger;
        began_ms = deadline_now_ms();
        passed = criterion_run_all_tests(tests);
        if (!pattern_matched) {
            fprintf(stderr, "No test matches. A pattern is GROUP/NAME, and may hold *.\n");
            passed = false;
        }
    }
    criterion_finalize(tests);
    return passed ? 0 : 1;
}

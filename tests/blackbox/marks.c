/* Under `make check`, turns Criterion's account of the run into marks. The hooks run in Criterion's
 * own process. */
#include "subject.h"

#include "marker/results.h"

#include <criterion/hooks.h>
#include <criterion/stats.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Criterion lists the tests that the pattern left out as skipped too, but with no reason. */
static bool belongs(const struct criterion_test_stats *test)
{
    return test->test_status != CR_STATUS_SKIPPED ||
           (test->message && strcmp(test->message, SUBJECT_OTHER_STAGE) != 0);
}

static const char *failure_of(const struct criterion_test_stats *test)
{
    for (const struct criterion_assert_stats *check = test->asserts; check; check = check->next) {
        if (!check->passed && check->message)
            return check->message;
    }
    return "The test was stopped before it ended. Your server may be so slow that it took minutes.";
}

static struct result result_of(const struct criterion_test_stats *test)
{
    struct result result = {.group = test->test->category,
                            .test = test->test->name,
                            .message = "",
                            .seconds = test->elapsed_time};
    if (test->test_status == CR_STATUS_SKIPPED) {
        result.status = RESULT_SKIP;
        result.message = test->message;
    } else if (test->test_status != CR_STATUS_PASSED || test->crashed) {
        result.message = failure_of(test);
        const bool unseen =
            strncmp(result.message, MARKER_NO_VERDICT, strlen(MARKER_NO_VERDICT)) == 0;
        result.status = unseen ? RESULT_UNSEEN : RESULT_FAIL;
    }
    return result;
}

static int by_name(const void *left, const void *right)
{
    const struct result *one = left, *other = right;
    const int order = strcmp(one->group, other->group);
    return order ? order : strcmp(one->test, other->test);
}

ReportHook(POST_FINI)(struct criterion_test_stats *test)
{
    if (subject_results_folder() && isatty(STDERR_FILENO) && belongs(test))
        fputc('.', stderr);
}

ReportHook(POST_ALL)(struct criterion_global_stats *run)
{
    if (!subject_results_folder())
        return;
    struct result *results = scratch_allocate(run->nb_tests * sizeof *results);
    size_t count = 0;
    for (const struct criterion_suite_stats *group = run->suites; group; group = group->next) {
        for (const struct criterion_test_stats *test = group->tests; test; test = test->next) {
            if (belongs(test))
                results[count++] = result_of(test);
        }
    }
    qsort(results, count, sizeof *results, by_name);
    if (isatty(STDERR_FILENO))
        fputc('\n', stderr);
    results_print(results, count);
    fflush(stdout);
    if (!results_write(results, count, subject_results_folder()))
        exit(EXIT_FAILURE);
}

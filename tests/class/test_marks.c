/* From weights and results to the sheet and the summary. */
#include "class/results.h"
#include "class/summary.h"
#include "harness/harness.h"

#include <criterion/criterion.h>
#include <string.h>

static const char *written(void (*fill)(FILE *, const struct class *), const struct class *class)
{
    const char *path = scratch_file("");
    FILE *out = fopen(path, "we");
    cr_assert_not_null(out);
    fill(out, class);
    fclose(out);
    return scratch_read_file(path);
}

static void take(struct marks *marks, size_t group, const char *name, const char *rows)
{
    cr_assert(results_take_tests(scratch_printf("heading\n%s", rows), marks, group, name));
}

Test(marks, each_stage_has_weights_that_make_100)
{
    for (int stage = 1; stage <= 9; stage++) {
        struct scheme scheme = scheme_of_stage(stage, "");
        cr_assert_eq(scheme_full_marks(&scheme), 100);
    }
}

Test(marks, weights_saved_by_a_spreadsheet_read_like_plain_ones)
{
    struct scheme scheme = scheme_of_stage(
        4, scratch_file("\xef\xbb\xbfGroup,Weight\r\n\"Model\",12.5\r\n,\r\necho\t40% # most"));
    cr_assert_eq(scheme.group_count, 2);
    cr_assert_str_eq(scheme.groups[0].name, "model");
    cr_assert_eq(scheme.groups[0].weight, 12.5);
    cr_assert_eq(scheme.groups[1].weight, 40);
}

static void expect_refusal(const char *stage, const char *class, const char *to,
                           const char *weights, const char *message)
{
    struct process *mark = process_run(stage_program_path("class", "mark"),
                                       WORDS(stage, "", class, to, scratch_file(weights), "1", ""));
    cr_assert_eq(mark->status, 1);
    cr_assert(strstr(process_log(mark), message), "it said: %s", process_log(mark));
}

Test(marks, bad_input_is_named_before_any_marking)
{
    const char *class = scratch_folder(), *to = scratch_folder();
    expect_refusal("02", class, to, "echo 1\ncrowd 5\n", ":2: this homework has no group 'crowd'");
    expect_refusal("04", class, to, "echo 1\necho 2\n", ":2: echo has a weight already");
    for (const char *const *line = WORDS("echo", "echo -1", "echo nan", "echo 12,5", "echo 1x");
         *line; line++)
        expect_refusal("04", class, to, *line, ":1: write a group and one number");
    expect_refusal("04", class, to, "# nothing\n", "gives no group a weight");
    expect_refusal("04", class, to, "\xff\xfe", "UTF-16");
    expect_refusal("04", "no/such", to, "echo 1", "No such file");
    expect_refusal("04", class, scratch_printf("%s/marks", class), "echo 1", "outside CLASS");
    expect_refusal("04", class, to, "echo 1", "holds no folders");
    expect_refusal("", class, to, "echo 1", "make mark STAGE=04");
}

Test(marks, a_group_earns_its_share_and_an_unjudged_one_is_left_blank)
{
    struct scheme scheme = scheme_of_stage(4, scratch_file("echo 50\nmodel 50\n"));
    struct marks marks = {.student = "ann", .is_complete = true};
    take(&marks, 0, "echo",
         "echo\ta\tpass\t\t\necho\tb\tpass\t\t\necho\tc\tfail\t\tno\necho\td\tskip\t\t\n");
    take(&marks, 1, "model", "model\te\tunseen\t\t\n");
    cr_assert_str_eq(written(summary_write_sheet, &(struct class){&scheme, &marks, 1}),
                     "student,total,echo,model\nann,33.33,33.33,\n");
    cr_assert(strstr(marks.reason, "the recorder cannot see it"));
}

Test(marks, any_name_stays_one_cell_of_text)
{
    struct scheme scheme = scheme_of_stage(4, scratch_file("echo 1"));
    struct marks students[] = {{.student = "=1+1"},
                               {.student = " @x"},
                               {.student = "-a,\"b\""},
                               {.student = "张 三"},
                               {.student = "a\nb"}};
    cr_assert_str_eq(written(summary_write_sheet, &(struct class){&scheme, students, 5}),
                     "\xef\xbb\xbfstudent,total,echo\n'=1+1,,\n' @x,,\n\"'-a,\"\"b\"\"\",,\n"
                     "张 三,,\n\"a\nb\",,\n");
}

Test(marks, the_summary_counts_students_and_not_failures)
{
    struct scheme scheme = scheme_of_stage(4, scratch_file("echo 1"));
    struct marks students[2] = {{.student = "a"}, {.student = "b"}};
    take(&students[0], 0, "echo",
         "echo\tx\tfail\teintr\t\necho\ty\tfail\teintr\t\necho\tz\tfail\tsigpipe\t\n");
    take(&students[1], 0, "echo", "echo\tz\tfail\tsigpipe\t\n");
    const char *text = written(summary_write_text, &(struct class){&scheme, students, 2});
    cr_assert(strstr(text, "   2  [sigpipe]\n   1  [eintr]\n"), "%s", text);
    cr_assert(strstr(text, "   2  echo/z\n   1  echo/x\n"), "%s", text);
}

Test(marks, a_step_without_a_verdict_has_failed)
{
    struct scheme scheme = {.groups = {{"01", 60, 3}, {"02", 40, 2}}, .group_count = 2};
    struct marks marks = {0};
    results_take_steps(scratch_printf("pass 01.1 A\nFAIL 01.2 B\npass 01.3 C\npass 02.1 D\n"),
                       "Step 01.2:\n[sigpipe] It died.\n[1] is no diagnosis\n", &marks, &scheme);
    cr_assert_eq(marks_total(&marks, &scheme), 60);
    cr_assert_eq(marks.finding_count, 2);
    cr_assert_str_eq(marks.findings[1].name, "sigpipe");
}

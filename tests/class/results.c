#include "class/results.h"

#include "harness/scratch.h"

#include <string.h>

static const char *take_field(char **row)
{
    return *row ? strsep(row, "\t") : "";
}

bool results_take_tests(char *table, struct marks *marks, size_t group, const char *name)
{
    struct score *score = &marks->scores[group];
    strsep(&table, "\n"); /* the heading */
    for (char *row; (row = strsep(&table, "\n")) && *row;) {
        const char *row_group = take_field(&row);
        const char *test = take_field(&row);
        const char *status = take_field(&row);
        const char *diagnosis = take_field(&row);
        if (strcmp(row_group, "start") == 0) {
            marks_add_reason(marks, "it does not start as a server must");
            return false;
        }
        if (*diagnosis)
            marks_add_finding(marks, true, diagnosis);
        if (strcmp(status, "pass") == 0) {
            score->passed++;
        } else if (strcmp(status, "fail") == 0) {
            score->failed++;
            marks_add_finding(marks, false, scratch_printf("%s/%s", name, test));
        } else if (strcmp(status, "unseen") == 0) {
            marks_add_reason(marks, "the recorder cannot see it, so some tests have no verdict");
        }
    }
    score->is_void = score->passed + score->failed == 0;
    if (score->is_void)
        marks_add_reason(marks, scratch_printf("no test of %s could be judged", name));
    return true;
}

/* A diagnosis begins a line, as in "[short-write] You offered...". */
static void take_diagnoses(const char *text, struct marks *marks)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += strspn(line, "\n ");
        size_t length = *line == '[' ? strspn(line + 1, "abcdefghijklmnopqrstuvwxyz-") : 0;
        if (length > 0 && line[1 + length] == ']')
            marks_add_finding(marks, true, scratch_printf("%.*s", (int)length, line + 1));
    }
}

/* A step with no verdict, because the check had to be stopped, has failed. */
void results_take_steps(char *verdicts, const char *causes, struct marks *marks,
                        const struct scheme *scheme)
{
    for (char *step; (step = strsep(&verdicts, "\n"));) {
        const char *verdict = strsep(&step, " ");
        int group = step ? scheme_find(scheme, scratch_printf("%.2s", step)) : -1;
        if (group >= 0 && strcmp(verdict, "pass") == 0)
            marks->scores[group].passed++;
        else if (group >= 0)
            marks_add_finding(marks, false, step);
    }
    for (size_t i = 0; i < scheme->group_count; i++)
        marks->scores[i].failed = scheme->groups[i].steps - marks->scores[i].passed;
    take_diagnoses(causes, marks);
}

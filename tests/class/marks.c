#include "class/marks.h"

#include "harness/scratch.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

double marks_of_group(const struct marks *marks, const struct scheme *scheme, size_t group)
{
    const struct score *score = &marks->scores[group];
    if (score->passed == 0)
        return 0;
    return scheme->groups[group].weight * score->passed / (score->passed + score->failed);
}

double marks_total(const struct marks *marks, const struct scheme *scheme)
{
    double total = 0;
    for (size_t i = 0; i < scheme->group_count; i++)
        total += marks_of_group(marks, scheme, i);
    return total;
}

const char *marks_format(double marks)
{
    return scratch_printf("%.10g", round(marks * 100) / 100);
}

void marks_add_reason(struct marks *marks, const char *reason)
{
    size_t length = strlen(marks->reason);
    if (!strstr(marks->reason, reason))
        snprintf(marks->reason + length, sizeof marks->reason - length, "%s%s", length ? "; " : "",
                 reason);
}

void marks_add_finding(struct marks *marks, bool is_diagnosis, const char *name)
{
    struct finding finding = {.is_diagnosis = is_diagnosis};
    snprintf(finding.name, sizeof finding.name, "%s", name);
    for (size_t i = 0; i < marks->finding_count; i++)
        if (strcmp(marks->findings[i].name, finding.name) == 0)
            return;
    if (marks->finding_count < MARKS_MOST_FINDINGS)
        marks->findings[marks->finding_count++] = finding;
}

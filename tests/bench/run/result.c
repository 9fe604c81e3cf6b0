/* Judges a run. See result.h. */
#include "run/result.h"

#include "base/format.h"

#include <math.h>
#include <string.h>

struct result result_blank(void)
{
    struct result result = {.outcome = OUTCOME_OK, .generator_load = NAN};
    for (size_t i = 0; i < METRIC_COUNT; i++)
        result.metrics[i] = NAN;
    return result;
}

static void append_fault(struct problem *summary, uint64_t count, const char *word)
{
    if (count > 0)
        text_append(summary->text, sizeof summary->text, "%s%s %s", summary->text[0] ? ", " : "",
                    format_count((double)count).text, word);
}

/* "3 lost, 1 corrupted: a payload differs from what was sent (its log: ...)" */
static void describe_faults(struct result *result, const char *last_words)
{
    struct problem summary = {""};
    append_fault(&summary, result->faults.lost, "lost");
    append_fault(&summary, result->faults.duplicated, "duplicated");
    append_fault(&summary, result->faults.reordered, "reordered");
    append_fault(&summary, result->faults.corrupted, "corrupted");
    append_fault(&summary, result->faults.stalled, "stalled");
    if (result->problem.text[0] != '\0')
        text_append(summary.text, sizeof summary.text, "%s%s", summary.text[0] ? ": " : "",
                    result->problem.text);
    if (summary.text[0] == '\0')
        return;
    if (last_words[0] != '\0' && strstr(summary.text, last_words) == NULL)
        text_append(summary.text, sizeof summary.text, " (its log: %s)", last_words);
    result->outcome = OUTCOME_FAULT;
    result->problem = summary;
}

void result_finish(struct result *result, const char *last_words)
{
    if (result->outcome != OUTCOME_UNABLE)
        describe_faults(result, last_words);
    if (result->outcome != OUTCOME_OK)
        memcpy(result->metrics, result_blank().metrics, sizeof result->metrics);
}

#include "class/submission.h"

#include "class/contain.h"
#include "class/folder.h"
#include "class/results.h"
#include "harness/fail.h"
#include "harness/process.h"
#include "harness/scratch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FLOOD_BYTES = 30 * 1000 * 1000, /* a little under where `make check` cuts a server's output */
    MOST_QUOTED_BYTES = 100 * 1000, /* of one command's output, in the report */
    DOES_NOT_BUILD = 3              /* an exit status of judge.sh */
};

struct marking {
    const struct submission *submission;
    struct marks *marks;
    const char *place; /* a scratch folder that lasts until the student is marked */
    FILE *details;     /* the part of the report that follows the marks */
};

struct printed {
    struct outcome outcome;
    char *output;
    const char *log;
};

static void quote(struct marking *marking, const char *text)
{
    fprintf(marking->details, "%.*s%s", MOST_QUOTED_BYTES, text,
            strlen(text) > MOST_QUOTED_BYTES ? "\n[The rest is left out.]\n" : "");
}

/* `part` names it in the report and in a reason. Its stderr is kept apart only if `has_log`. */
static struct printed run(struct marking *marking, const char *part, const char *const *words,
                          const char *scratch, bool has_log)
{
    const char *output = scratch_printf("%s/output", marking->place);
    const char *log = has_log ? scratch_printf("%s/log", marking->place) : output;
    struct outcome outcome =
        contain_run(&(struct containment){.words = words,
                                          .output_path = output,
                                          .log_path = log,
                                          .scratch = scratch,
                                          .seconds = marking->submission->seconds});
    struct printed printed = {outcome, scratch_read_file(output),
                              has_log ? scratch_read_file(log) : ""};
    fprintf(marking->details, "\n==== %s\n\n", part);
    quote(marking, printed.output);
    quote(marking, printed.log);
    if (outcome.breach)
        marks_add_reason(marking->marks,
                         scratch_printf("%s was stopped: it %s", part, outcome.breach));
    return printed;
}

static const char *last_line(char *text)
{
    char *end = text + strlen(text);
    if (end > text && end[-1] == '\n')
        end[-1] = '\0';
    const char *start = strrchr(text, '\n');
    return start ? start + 1 : text;
}

static bool build(struct marking *marking, const char *source)
{
    struct printed printed =
        run(marking, "the build", WORDS("tests/class/build.sh", source, marking->place),
            marking->place, false);
    if (printed.outcome.status != 0 && !printed.outcome.breach)
        marks_add_reason(marking->marks, printed.outcome.status == 1 ? last_line(printed.output)
                                                                     : "it does not build");
    return printed.outcome.status == 0 && !printed.outcome.breach;
}

/* Each group runs alone, so that a server that must be stopped in one keeps its marks in the rest.
 * Returns false if the server does not start, which no other group need find out again. */
static bool check_group(struct marking *marking, size_t group)
{
    const struct scheme *scheme = marking->submission->scheme;
    const char *name = scheme->groups[group].name;
    const char *to = scratch_printf("%s/%s", marking->submission->results, name);
    const char *scratch = scratch_folder();
    struct printed printed =
        run(marking, name,
            WORDS("tests/blackbox/check.sh", scheme->stage,
                  scratch_printf("%s/server", marking->place), scratch_printf("%s/*", name), to),
            scratch, false);
    folder_remove(scratch);
    if (printed.outcome.largest_file_bytes >= FLOOD_BYTES)
        marks_add_reason(marking->marks, "it floods its output");
    const char *table = scratch_printf("%s/results.tsv", to);
    if (printed.outcome.breach)
        return true;
    if (access(table, R_OK) == 0)
        return results_take_tests(scratch_read_file(table), marking->marks, group, name);
    marks_add_reason(marking->marks, scratch_printf("%s ended without results", name));
    return true;
}

static void check_stage(struct marking *marking, const char *source)
{
    bool runs = build(marking, source);
    for (size_t i = 0; i < marking->submission->scheme->group_count; i++)
        runs = runs && !contain_is_interrupted && check_group(marking, i);
}

static void check_steps(struct marking *marking, const char *source)
{
    const struct scheme *scheme = marking->submission->scheme;
    harness_must(setenv("NINESTEP_REPLAYS", marking->submission->results, true), "setenv");
    struct printed printed =
        run(marking, "the check of the steps",
            WORDS("tests/learn/judge.sh", "judge", scheme->step, source), marking->place, true);
    if (printed.outcome.status == DOES_NOT_BUILD)
        marks_add_reason(marking->marks, "it does not build");
    else
        results_take_steps(printed.output, printed.log, marking->marks, scheme);
}

static void write_report(const struct submission *submission, const struct marks *marks,
                         const char *details)
{
    const struct scheme *scheme = submission->scheme;
    const char *path = scratch_printf("%s/report.txt", submission->results);
    FILE *out = folder_create_file(path);
    fprintf(out, "%s: %s of %s for %s %s\n", marks->student,
            marks_format(marks_total(marks, scheme)), marks_format(scheme_full_marks(scheme)),
            scheme->step ? "step" : "stage", scheme->step ? scheme->step : scheme->stage);
    if (*marks->reason)
        fprintf(out, "Note: %s.\n", marks->reason);
    fputc('\n', out);
    for (size_t i = 0; i < scheme->group_count; i++) {
        const struct score *score = &marks->scores[i];
        fprintf(out, "  %-9s %6s of %-6s", scheme->groups[i].name,
                score->is_void ? "-" : marks_format(marks_of_group(marks, scheme, i)),
                marks_format(scheme->groups[i].weight));
        if (score->passed + score->failed > 0)
            fprintf(out, " %d of %d passed", score->passed, score->passed + score->failed);
        fputc('\n', out);
    }
    fputs(details, out);
    folder_close_file(out, path);
}

void submission_mark(const struct submission *submission, struct marks *marks)
{
    char *details = NULL;
    size_t length;
    struct marking marking = {submission, marks, scratch_folder(),
                              open_memstream(&details, &length)};
    harness_must(marking.details ? 0 : -1, "open_memstream");
    const char *source = folder_unwrap(submission->folder);
    if (submission->scheme->step)
        check_steps(&marking, source);
    else
        check_stage(&marking, source);
    fclose(marking.details);
    write_report(submission, marks, details);
    free(details);
    folder_remove(marking.place);
    marks->is_complete = !contain_is_interrupted;
}

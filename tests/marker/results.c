/* A message quotes what a student's program printed, so every format gets it as clean UTF-8 with
 * no control characters, and then escapes it in its own way. */
#include "marker/results.h"

#include "harness/scratch.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static const char *const status_names[] = {[RESULT_PASS] = "pass",
                                           [RESULT_FAIL] = "fail",
                                           [RESULT_SKIP] = "skip",
                                           [RESULT_UNSEEN] = "unseen"};

struct tally {
    size_t of[RESULT_UNSEEN + 1];
    size_t total;
};

/* Puts ? in place of each byte that is not part of a printable character, a tab or a newline. */
static const char *clean(const char *message)
{
    char *text = scratch_printf("%s", message ? message : "");
    setlocale(LC_CTYPE, "C.UTF-8");
    for (size_t at = 0, length = strlen(text); at < length;) {
        wchar_t letter;
        size_t size = mbrtowc(&letter, text + at, length - at, &(mbstate_t){0});
        if (size <= length - at && (iswprint((wint_t)letter) || letter == '\n' || letter == '\t'))
            at += size;
        else
            text[at++] = '?';
    }
    return text;
}

/* Writes `text` with each character of `special` replaced by the matching escape. */
static void put_escaped(FILE *file, const char *text, const char *special,
                        const char *const *escapes)
{
    for (text = clean(text); *text; text++) {
        const char *found = strchr(special, *text);
        if (found)
            fputs(escapes[found - special], file);
        else
            fputc(*text, file);
    }
}

static const char *diagnosis_of(const struct result *result)
{
    if (result->status != RESULT_FAIL || result->message[0] != '[')
        return "";
    return scratch_printf("%.*s", (int)strcspn(result->message + 1, "]"), result->message + 1);
}

/* Counts the results from `first` on that are in its group, or all of them. */
static struct tally count_results(const struct result *first, const struct result *end,
                                  bool one_group)
{
    struct tally tally = {0};
    for (const struct result *result = first; result < end; result++, tally.total++) {
        if (one_group && strcmp(result->group, first->group) != 0)
            break;
        tally.of[result->status]++;
    }
    return tally;
}

static const char *score(struct tally tally)
{
    return scratch_printf("%zu of %zu", tally.of[RESULT_PASS],
                          tally.of[RESULT_PASS] + tally.of[RESULT_FAIL]);
}

static const char *summarize(struct tally tally)
{
    const size_t unseen = tally.of[RESULT_UNSEEN];
    return scratch_printf("In all, %s passed.%s", score(tally),
                          unseen ? scratch_printf(" There is no verdict on %zu more.", unseen)
                                 : "");
}

static void print_indented(const char *text)
{
    while (*text) {
        const size_t length = strcspn(text, "\n");
        printf("    %.*s\n", (int)length, text);
        text += length + (text[length] == '\n');
    }
}

void results_print(const struct result *results, size_t count)
{
    static const char *const marks[] = {[RESULT_PASS] = "pass",
                                        [RESULT_FAIL] = "FAIL",
                                        [RESULT_SKIP] = "skip",
                                        [RESULT_UNSEEN] = "none"};
    const struct result *end = results + count;
    for (const struct result *result = results; result < end; result++) {
        if (result->status == RESULT_PASS)
            continue;
        printf("%s/%s\n", result->group, result->test);
        print_indented(clean(result->message));
        putchar('\n');
    }
    for (const struct result *result = results; result < end; result++) {
        if (result == results || strcmp(result->group, result[-1].group) != 0)
            printf("%s: %s\n", result->group, score(count_results(result, end, true)));
        const char *name = diagnosis_of(result);
        printf("  %s  %s%s\n", marks[result->status], result->test,
               *name ? scratch_printf("  [%s]", name) : "");
    }
    puts(summarize(count_results(results, end, false)));
}

static void put_tsv(FILE *file, const struct result *results, const struct result *end)
{
    fputs("group\ttest\tstatus\tdiagnosis\tmessage\n", file);
    for (const struct result *result = results; result < end; result++) {
        fprintf(file, "%s\t%s\t%s\t%s\t", result->group, result->test, status_names[result->status],
                diagnosis_of(result));
        put_escaped(file, result->message, "\\\n\t", (const char *const[]){"\\\\", "\\n", "\\t"});
        fputc('\n', file);
    }
}

static void put_xml_text(FILE *file, const char *text)
{
    put_escaped(file, text, "&<>\"", (const char *const[]){"&amp;", "&lt;", "&gt;", "&quot;"});
}

static void put_junit_case(FILE *file, const struct result *result)
{
    fprintf(file, "    <testcase classname=\"%s\" name=\"%s\" time=\"%.3f\"", result->group,
            result->test, result->seconds);
    if (result->status == RESULT_PASS) {
        fputs("/>\n", file);
        return;
    }
    const char *element = result->status == RESULT_FAIL ? "failure" : "skipped";
    fprintf(file, ">\n      <%s", element);
    if (*diagnosis_of(result))
        fprintf(file, " type=\"%s\"", diagnosis_of(result));
    fputs(" message=\"", file);
    put_xml_text(file,
                 scratch_printf("%.*s", (int)strcspn(result->message, "\n"), result->message));
    fputs("\">", file);
    put_xml_text(file, result->message);
    fprintf(file, "</%s>\n    </testcase>\n", element);
}

static void put_junit_counts(FILE *file, struct tally tally)
{
    fprintf(file, " tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n", tally.total,
            tally.of[RESULT_FAIL], tally.of[RESULT_SKIP] + tally.of[RESULT_UNSEEN]);
}

static void put_junit(FILE *file, const struct result *results, const struct result *end)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"ninestep\"", file);
    put_junit_counts(file, count_results(results, end, false));
    while (results < end) {
        const struct tally tally = count_results(results, end, true);
        fprintf(file, "  <testsuite name=\"%s\"", results->group);
        put_junit_counts(file, tally);
        for (size_t i = 0; i < tally.total; i++)
            put_junit_case(file, results++);
        fputs("  </testsuite>\n", file);
    }
    fputs("</testsuites>\n", file);
}

/* A test is worth one point. One with no verdict earns nothing, and one that is skipped is worth
 * nothing. */
static void put_gradescope(FILE *file, const struct result *results, const struct result *end)
{
    const struct tally tally = count_results(results, end, false);
    fprintf(file, "{\n  \"score\": %zu,\n  \"output\": \"%s\",\n  \"tests\": [",
            tally.of[RESULT_PASS], summarize(tally));
    for (const struct result *result = results; result < end; result++) {
        fprintf(file,
                "%s\n    {\"name\": \"%s/%s\", \"score\": %d, \"max_score\": %d, \"tags\": "
                "[\"%s\"], \"output\": \"",
                result == results ? "" : ",", result->group, result->test,
                result->status == RESULT_PASS, result->status != RESULT_SKIP, result->group);
        put_escaped(file, result->message, "\\\"\n\t",
                    (const char *const[]){"\\\\", "\\\"", "\\n", "\\t"});
        fputs("\"}", file);
    }
    fputs("\n  ]\n}\n", file);
}

bool results_write(const struct result *results, size_t count, const char *folder)
{
    static const struct {
        const char *name;
        void (*put)(FILE *file, const struct result *results, const struct result *end);
    } formats[] = {
        {"results.tsv", put_tsv}, {"junit.xml", put_junit}, {"results.json", put_gradescope}};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        const char *path = scratch_printf("%s/%s", folder, formats[i].name);
        FILE *file = fopen(path, "we");
        if (file)
            formats[i].put(file, results, results + count);
        if (!file || (ferror(file) | fclose(file)) != 0) {
            perror(path);
            return false;
        }
    }
    return true;
}

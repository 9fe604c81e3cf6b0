#include "class/summary.h"

#include "harness/scratch.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_LISTED = 10,
    MOST_KINDS = 1024
};

struct tally {
    const char *name;
    size_t students;
};

const char *summary_printable(const char *name)
{
    char *copy = scratch_printf("%s", name);
    for (char *next = copy; *next; next++)
        if ((unsigned char)*next < ' ' || *next == '\x7f')
            *next = '?';
    return copy;
}

/* A spreadsheet runs a cell that begins like a formula, even in quotes. An apostrophe in front
 * keeps it text. */
static void write_name(FILE *out, const char *name)
{
    const char *first = name + strspn(name, " \t\r\n");
    bool is_formula = *first && strchr("=+-@", *first);
    bool is_quoted = strpbrk(name, ",;\"\t\r\n") != NULL;
    fprintf(out, "%s%s", is_quoted ? "\"" : "", is_formula ? "'" : "");
    for (; *name; name++) {
        if (*name == '"')
            fputc('"', out);
        fputc(*name, out);
    }
    fputs(is_quoted ? "\"" : "", out);
}

static bool has_only_ascii_names(const struct class *class)
{
    for (size_t i = 0; i < class->count; i++)
        for (const char *next = class->students[i].student; *next; next++)
            if ((unsigned char)*next > '\x7f')
                return false;
    return true;
}

void summary_write_sheet(FILE *out, const struct class *class)
{
    const struct scheme *scheme = class->scheme;
    /* Without a byte order mark, Excel does not read the file as UTF-8. */
    fprintf(out, "%sstudent,total", has_only_ascii_names(class) ? "" : "\xef\xbb\xbf");
    for (size_t group = 0; group < scheme->group_count; group++)
        fprintf(out, ",%s", scheme->groups[group].name);
    fputc('\n', out);
    for (const struct marks *marks = class->students; marks < class->students + class->count;
         marks++) {
        write_name(out, marks->student);
        fprintf(out, ",%s", marks->is_complete ? marks_format(marks_total(marks, scheme)) : "");
        for (size_t group = 0; group < scheme->group_count; group++)
            fprintf(out, ",%s",
                    marks->is_complete && !marks->scores[group].is_void
                        ? marks_format(marks_of_group(marks, scheme, group))
                        : "");
        fputc('\n', out);
    }
}

static int commonest_first(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    return a->students != b->students ? (a->students < b->students ? 1 : -1)
                                      : strcmp(a->name, b->name);
}

static void count_finding(struct tally *tallies, size_t *count, const char *name)
{
    size_t i = 0;
    while (i < *count && strcmp(tallies[i].name, name) != 0)
        i++;
    if (i == MOST_KINDS)
        return;
    *count += i == *count;
    tallies[i] = (struct tally){name, tallies[i].students + 1};
}

static void write_commonest(FILE *out, const struct class *class, bool diagnoses, const char *title)
{
    struct tally tallies[MOST_KINDS] = {0};
    size_t count = 0;
    for (const struct marks *marks = class->students; marks < class->students + class->count;
         marks++)
        for (size_t i = 0; i < marks->finding_count; i++)
            if (marks->findings[i].is_diagnosis == diagnoses)
                count_finding(tallies, &count, marks->findings[i].name);
    qsort(tallies, count, sizeof *tallies, commonest_first);
    fprintf(out, "\n%s, with the number of students:\n%s", title, count ? "" : "  none\n");
    for (size_t i = 0; i < count && i < MOST_LISTED; i++)
        fprintf(out, diagnoses ? "%4zu  [%s]\n" : "%4zu  %s\n", tallies[i].students,
                tallies[i].name);
}

void summary_write_text(FILE *out, const struct class *class)
{
    double sum = 0;
    size_t marked = 0;
    for (size_t i = 0; i < class->count; i++) {
        marked += class->students[i].is_complete;
        sum += class->students[i].is_complete ? marks_total(&class->students[i], class->scheme) : 0;
    }
    fprintf(out, "Marked %zu of %zu. The mean is %s of %s.\n", marked, class->count,
            marks_format(marked ? sum / (double)marked : 0),
            marks_format(scheme_full_marks(class->scheme)));
    write_commonest(out, class, true, "The commonest diagnoses");
    write_commonest(out, class, false, "The commonest failures");
    const char *title = "\nMarks that need a look:\n";
    for (const struct marks *marks = class->students; marks < class->students + class->count;
         marks++) {
        if (!*marks->reason)
            continue;
        fprintf(out, "%s  %s: %s\n", title, summary_printable(marks->student),
                summary_printable(marks->reason));
        title = "";
    }
}

/* One sentence a line. A long story is shown by its start and its end. */
#include "learn/check/story.h"

#include "harness/fail.h"
#include "harness/scratch.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum {
    FIRST_LINES = 6,
    LAST_LINES = 16
};

static const char *path;

void story_begin(void)
{
    path = scratch_file("");
}

void story_add(const char *format, ...)
{
    FILE *file = fopen(path, "ae");
    if (!file)
        harness_fail("cannot write %s", path);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fputc('\n', file);
    fclose(file);
}

static void print_story(char *story)
{
    int count = 0;
    for (const char *end = story; (end = strchr(end, '\n')); end++)
        count++;
    puts("What it did:");
    for (int number = 1; number <= count; number++) {
        const char *line = strsep(&story, "\n");
        if (number <= FIRST_LINES || number > count - LAST_LINES)
            printf("%4d. %s\n", number, line);
        else if (number == FIRST_LINES + 1)
            puts("      ...");
    }
    putchar('\n');
}

static bool begins_with(const char *line, const char *start)
{
    return strncmp(line, start, strlen(start)) == 0;
}

/* Cuts out the text from `start` up to `end`, or to the end of the verdict if that is missing. */
static void cut(char *verdict, const char *start, const char *end)
{
    char *from = strstr(verdict, start);
    if (!from)
        return;
    const char *rest = strstr(from, end);
    if (!rest)
        rest = "\n";
    memmove(from, rest, strlen(rest) + 1);
}

static void print_line(const char *line, const char *builds)
{
    const char *state = begins_with(line, builds) ? strstr(line, "/server ") : NULL;
    if (state)
        printf("\nYour %s\n", state + 1);
    else if (begins_with(line, "Our clients") || begins_with(line, "Your server's calls"))
        printf("\n%s\n", line);
    else if (begins_with(line, "gave up"))
        printf("The check %s\n", line);
    else if (*line && !begins_with(line, "We ran:")) /* the story has the command */
        puts(line);
}

void story_print(char *verdict, const char *builds)
{
    char *story = scratch_read_file(path);
    /* Where the story names its clients, the marker's list of them would tell it a second time. */
    if (strstr(story, " connects.\n"))
        cut(verdict, "\nOur clients", "\nYour server's calls");
    /* AddressSanitizer ends with 30 lines that only its own developers need. */
    cut(verdict, "\nShadow bytes around", "\nLesson:");
    bool has_report = strstr(verdict, "Sanitizer:") || strstr(verdict, "runtime error:");
    print_story(story);
    puts("What went wrong:");
    for (const char *line; (line = strsep(&verdict, "\n"));)
        print_line(line, builds);
    if (has_report)
        puts("\nThe report in that log is from a sanitizer: extra tests that `make learn` builds "
             "into\n"
             "your program. They stop it at its first misuse of memory, such as an index past the "
             "end\n"
             "of an array, or at a data race. Begin at the first line that names a file of yours.");
}

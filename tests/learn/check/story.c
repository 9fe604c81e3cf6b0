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

/* Where the story has named its clients, the marker's list of them would tell it a second time. */
void story_print(char *verdict, const char *builds)
{
    char *story = scratch_read_file(path);
    bool has_guests = strstr(story, " connects.\n") != NULL;
    print_story(story);
    puts("What went wrong:");
    bool skipping = false;
    for (const char *line; (line = strsep(&verdict, "\n")) && verdict;) {
        if (line[0] != ' ')
            skipping = has_guests && begins_with(line, "Our clients");
        if (skipping || line[0] == '\0')
            continue;
        if (begins_with(line, builds) && strstr(line, "/server "))
            printf("\nYour %s\n", strstr(line, "/server ") + 1);
        else if (begins_with(line, "Our clients") || begins_with(line, "Your server's calls"))
            printf("\n%s\n", line);
        else
            puts(line);
    }
}

/* One sentence a line. A long story is shown by its start and its end. */
#include "learn/check/story.h"

#include "harness/fail.h"
#include "harness/scratch.h"

#include <stdarg.h>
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

void story_print(void)
{
    char *story = scratch_read_file(path);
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

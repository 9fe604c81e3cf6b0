#include "replay/source.h"

#include "harness/child.h"
#include "harness/scratch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MOST_CALLERS = 1000,
    MOST_LINE_BYTES = 200
};

static size_t list_callers(const struct recording *recording, uint64_t callers[MOST_CALLERS])
{
    size_t count = 0;
    for (size_t i = 0; i < recording->count && count < MOST_CALLERS; i++) {
        size_t known = 0;
        while (known < count && callers[known] != recording->calls[i].caller)
            known++;
        if (known == count && recording->calls[i].caller != 0)
            callers[count++] = recording->calls[i].caller;
    }
    return count;
}

static bool prepare_nothing(const void *context)
{
    (void)context;
    return true;
}

/* For each caller it prints the address, and then PATH:LINE for each function inlined there, the
 * innermost first. It is not started by process_start, or a failure would list it as a server. */
static void run_addr2line(const struct recording *recording, FILE *output)
{
    uint64_t callers[MOST_CALLERS];
    size_t count = list_callers(recording, callers);
    const char **addresses = scratch_allocate((count + 1) * sizeof *addresses);
    for (size_t i = 0; i < count; i++)
        addresses[i] = scratch_printf("%" PRIx64, callers[i]);
    const struct child_setup setup = {
        .words =
            process_join_words(WORDS("addr2line", "-a", "-i", "-e", recording->program), addresses),
        .output_fd = fileno(output),
        .log_fd = fileno(output),
        .prepare = prepare_nothing};
    pid_t child = child_start(&setup);
    if (child > 0)
        child_reap(child);
    rewind(output);
}

static const char *read_line(const char *path, int number)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return "";
    char *line = NULL;
    size_t capacity = 0;
    while (number > 0 && getline(&line, &capacity, file) >= 0)
        number--;
    const char *text = number == 0 && line
                           ? scratch_printf("%.*s", MOST_LINE_BYTES, line + strspn(line, " \t"))
                           : "";
    free(line);
    fclose(file);
    return text;
}

/* Returns NULL unless it is a place in the program's own code. A fortified build inlines a wrapper
 * from a system header at each call, and the reader wants the line that called the wrapper. */
static struct source_line *parse_place(char *place)
{
    char *colon = strrchr(place, ':');
    int number = colon ? (int)strtol(colon + 1, NULL, 10) : 0;
    if (number <= 0 || strstr(place, "/usr/include/"))
        return NULL;
    *colon = '\0';
    const char *slash = strrchr(place, '/');
    struct source_line *source = scratch_allocate(sizeof *source);
    source->file = scratch_printf("%s", slash ? slash + 1 : place);
    source->number = number;
    source->text = read_line(place, number);
    return source;
}

const struct source_line *source_find_lines(const struct recording *recording)
{
    FILE *output = tmpfile();
    if (!output)
        return NULL;
    run_addr2line(recording, output);
    const struct source_line *found = NULL;
    uint64_t unplaced = 0;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, output) >= 0) {
        if (strncmp(line, "0x", 2) == 0) {
            unplaced = strtoull(line, NULL, 16);
            continue;
        }
        struct source_line *source = unplaced ? parse_place(line) : NULL;
        if (!source)
            continue;
        source->caller = unplaced;
        source->next = found;
        found = source;
        unplaced = 0;
    }
    free(line);
    fclose(output);
    return found;
}

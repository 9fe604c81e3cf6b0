#include "class/scheme.h"

#include "harness/fail.h"
#include "harness/process.h"
#include "harness/scratch.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_WEIGHT = 1000000
};

int scheme_find(const struct scheme *scheme, const char *name)
{
    for (size_t i = 0; i < scheme->group_count; i++)
        if (strcasecmp(scheme->groups[i].name, name) == 0)
            return (int)i;
    return -1;
}

double scheme_full_marks(const struct scheme *scheme)
{
    double sum = 0;
    for (size_t i = 0; i < scheme->group_count; i++)
        sum += scheme->groups[i].weight;
    return sum;
}

static void add_group(struct scheme *scheme, const char *name)
{
    if (scheme->group_count == SCHEME_MOST_GROUPS)
        harness_fail("There are more than %d groups.", SCHEME_MOST_GROUPS);
    scheme->groups[scheme->group_count++] = (struct group){.name = name};
}

static const char *list_groups(const struct scheme *scheme)
{
    const char *list = "";
    for (size_t i = 0; i < scheme->group_count; i++)
        list = scratch_printf("%s %s", list, scheme->groups[i].name);
    return list;
}

/* A line is a group and a number. The separators let a spreadsheet's CSV through as well. */
static void take_line(const struct scheme *known, char *line, const char *place,
                      struct scheme *scheme)
{
    static const char separators[] = " \t\r,;=:\"";
    char *rest, *end = NULL;
    line[strcspn(line, "#")] = '\0';
    const char *name = strtok_r(line, separators, &rest);
    if (!name)
        return;
    const char *number = strtok_r(NULL, separators, &rest);
    if (strcasecmp(name, "group") == 0 && scheme->group_count == 0)
        return; /* a heading */
    int found = scheme_find(known, name);
    if (found < 0)
        harness_fail("%s: this homework has no group '%.40s'. It has:%s", place, name,
                     list_groups(known));
    if (scheme_find(scheme, name) >= 0)
        harness_fail("%s: %s has a weight already.", place, name);
    double weight = number ? strtod(number, &end) : -1;
    if (!(weight >= 0 && weight <= MOST_WEIGHT) || (*end && strcmp(end, "%") != 0) ||
        strtok_r(NULL, separators, &rest))
        harness_fail("%s: write a group and one number that is not negative, as in: %s 12.5", place,
                     name);
    scheme->groups[scheme->group_count] = known->groups[found];
    scheme->groups[scheme->group_count++].weight = weight;
}

static struct scheme read_weights(const struct scheme *known, const char *path)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char *text = scratch_read_file(path);
    if (strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0)
        harness_fail("%s is in UTF-16. Save it as UTF-8.", path);
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);
    struct scheme scheme = {.stage = known->stage, .step = known->step};
    for (int number = 1; text; number++)
        take_line(known, strsep(&text, "\n"), scratch_printf("%s:%d", path, number), &scheme);
    if (scheme_full_marks(&scheme) == 0)
        harness_fail("%s gives no group a weight. The groups are:%s", path, list_groups(known));
    return scheme;
}

struct scheme scheme_of_stage(int stage, const char *weights_path)
{
    struct scheme known = {.stage = scratch_printf("%02d", stage)};
    for (const char *const *name = WORDS("echo", "mqtt", "survival", "flags", "model"); *name;
         name++)
        add_group(&known, *name);
    if (stage >= 3)
        add_group(&known, "crowd");
    if (stage <= 8)
        add_group(&known, "lesson");
    const char *usual = stage <= 2 ? "01-02" : stage <= 5 ? "03-05" : stage <= 8 ? "06-08" : "09";
    return read_weights(
        &known, *weights_path ? weights_path : scratch_printf("tests/class/weights/%s.txt", usual));
}

/* Judging an empty folder lists the steps, each as "FAIL 04.2 Title". */
struct scheme scheme_of_step(const char *step, const char *weights_path)
{
    struct scheme known = {.step = step};
    char *lines =
        process_output(process_run("tests/learn/judge.sh", WORDS("judge", step, scratch_folder())));
    int total = 0;
    for (const char *line; (line = strsep(&lines, "\n")) && *line; total++) {
        const char *stage = scratch_printf("%.2s", line + strlen("FAIL "));
        if (scheme_find(&known, stage) < 0)
            add_group(&known, stage);
        known.groups[known.group_count - 1].steps++;
    }
    if (total == 0)
        harness_fail("There is no step '%s'.", step);
    for (size_t i = 0; i < known.group_count; i++)
        known.groups[i].weight = 100.0 * known.groups[i].steps / total;
    return *weights_path ? read_weights(&known, weights_path) : known;
}

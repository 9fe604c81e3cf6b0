/* ninebench target: picks the group of targets, and keeps the score. See target.h. */
#include "targets/target.h"

#include "commands.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void judge_verdict(struct judge *judge, bool met, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_append(judge->verdicts, sizeof judge->verdicts, "%-6s  %s\n", met ? "met" : "MISSED",
                text);
    if (met)
        judge->met++;
    else
        judge->missed++;
}

void judge_run(struct judge *judge, struct study *study)
{
    study->quiet = true;
    study_run(study);
    for (size_t i = 0; i < study->scenario_count; i++)
        report_write_scenario(stdout, study, i);
    if (study_count_faults(study) > 0)
        judge_verdict(judge, false, "runs with a fault: %zu; see the tables",
                      study_count_faults(study));
}

double judge_median(double *figures, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (isnan(figures[i]))
            return NAN;
    }
    return spread_of(figures, count).median;
}

void target_find_self(char path[PATH_MAX])
{
    if (realpath("/proc/self/exe", path) == NULL)
        fatal("cannot find ninebench's own program: %s", strerror(errno));
}

int command_target(const struct options *options)
{
    static const struct {
        const char *name;
        void (*measure)(struct judge *judge);
    } targets[] = {{"reactor", target_reactor}, {"broker", target_broker}, {"store", target_store}};
    size_t chosen = 0;
    while (strcmp(options->operand, targets[chosen].name) != 0) {
        if (++chosen == COUNT_OF(targets))
            fatal("there is no target \"%s\": choose reactor, broker or store", options->operand);
    }
    struct judge judge = {.options = options};
    struct machine_facts facts;
    machine_describe(&facts, options->root);
    targets[chosen].measure(&judge);
    printf("\n%s\n%s, %zu CPUs, %s; %s; commit %s; %s\n\n%s\nTargets met: %zu of %zu.\n",
           options->command_line, facts.processor, options->machine.cpu_count, facts.memory,
           facts.kernel, facts.commit, facts.date, judge.verdicts, judge.met,
           judge.met + judge.missed);
    return judge.missed == 0 ? 0 : 1;
}

/* ninebench lab: picks the lab, and does the drawing and bookkeeping for all. See lab.h. */
#include "labs/lab.h"

#include "commands.h"

#include <langinfo.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_WIDTH = 79,
    BAR_WIDTH = 34,
    PARAGRAPH_SIZE = 1024
};

void bars_add(struct bars *bars, double value, const char *name_format, ...)
{
    if (bars->count == LAB_MAX_BARS)
        return;
    va_list arguments;
    va_start(arguments, name_format);
    vsnprintf(bars->rows[bars->count].name, sizeof bars->rows[0].name, name_format, arguments);
    va_end(arguments);
    bars->rows[bars->count++].value = value;
}

static void draw_bar(double share)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    bool blocks = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    long length = share > 0 ? lround(fmax(1, share * BAR_WIDTH * 8)) : 0;
    for (long i = 0; i < length / 8; i++)
        fputs(blocks ? "█" : "#", stdout);
    if (length % 8 > 0)
        fputs(blocks ? eighths[length % 8] : "|", stdout);
}

void bars_draw(const struct bars *bars, const char *caption, struct label (*format)(double))
{
    double largest = 0;
    for (size_t i = 0; i < bars->count; i++)
        largest = fmax(largest, bars->rows[i].value);
    printf("\n  %s\n", caption);
    for (size_t i = 0; i < bars->count; i++) {
        printf("    %-29s %10s ", bars->rows[i].name, format(bars->rows[i].value).text);
        draw_bar(bars->rows[i].value / largest);
        putchar('\n');
    }
}

void lab_say(const char *format, ...)
{
    char text[PARAGRAPH_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    putchar('\n');
    const char *rest = text;
    while (strlen(rest) > LINE_WIDTH) {
        const char *space = memrchr(rest, ' ', LINE_WIDTH + 1);
        if (space == NULL)
            break;
        printf("%.*s\n", (int)(space - rest), rest);
        rest = space + 1;
    }
    puts(rest);
}

void lab_conclude(bool holds, const char *lesson, const char *facts_format, ...)
{
    char facts[PARAGRAPH_SIZE];
    va_list arguments;
    va_start(arguments, facts_format);
    vsnprintf(facts, sizeof facts, facts_format, arguments);
    va_end(arguments);
    if (holds)
        lab_say("Conclusion: %s %s", facts, lesson);
    else
        lab_say("This machine disagrees: %s That does not show what the course expects: \"%s\" "
                "Other busy programs are the usual cause.",
                facts, lesson);
}

static void require_well(const char *name, const struct result *result)
{
    if (result == NULL || result->outcome == OUTCOME_OK)
        return;
    printf("\nFAILED: %s: %s\n", name, result->problem.text);
    exit(1);
}

static void announce_scaling(const struct options *options)
{
    lab_say("(Scaled down: this shell allows %zu descriptors. A higher hard limit, ulimit -Hn, "
            "shows the full effect.)",
            options->machine.descriptor_limit);
}

void bout_begin(struct bout *bout, const struct options *options, int stage,
                struct scenario scenario)
{
    bout->contender = contender_stage(options->root, stage);
    if (scenario.load.patience == 0)
        scenario.load.patience = (double)LAB_PATIENCE / 1e9;
    if (machine_fit(&options->machine, &scenario.load))
        announce_scaling(options);
    if (!trial_begin(&bout->trial, &options->machine, &bout->contender, &scenario))
        bout_end(bout);
}

struct result bout_end(struct bout *bout)
{
    struct result result = trial_end(&bout->trial);
    require_well(bout->contender.name, &result);
    return result;
}

void bout_require(struct bout *bout, int result)
{
    if (result >= 0)
        return;
    problem_set(&bout->trial.result.problem, -result, "%s", client_explain(result));
    bout_end(bout);
}

struct study *lab_compare_as_given(const struct options *options, size_t repeat, const int *stages,
                                   const struct scenario *scenarios, size_t count)
{
    struct study *study = options_create_study(options, repeat);
    study->quiet = true;
    for (; *stages != 0; stages++)
        study_add_contender(study, contender_stage(options->root, *stages));
    bool scaled_down = false;
    for (size_t i = 0; i < count; i++) {
        study_add_scenario(study, scenarios[i]);
        scaled_down |= study->scenarios[i].scaled_down;
    }
    if (scaled_down)
        announce_scaling(options);
    study_run(study);
    for (size_t i = 0; i < count; i++) {
        for (size_t column = 0; column < study->contender_count; column++)
            require_well(study->contenders[column].name, cell_trouble(&study->cells[i][column]));
    }
    return study;
}

struct study *lab_compare(const struct options *options, size_t repeat, const int *stages,
                          const struct scenario *scenarios, size_t count)
{
    struct scenario applied[MAX_SCENARIOS];
    for (size_t i = 0; i < count; i++)
        applied[i] = options_apply(options, scenarios[i]);
    return lab_compare_as_given(options, repeat, stages, applied, count);
}

void lab_draw_metric(const struct study *study, enum metric metric, const char *caption)
{
    struct bars bars = {0};
    for (size_t i = 0; i < study->contender_count; i++)
        bars_add(&bars, cell_median(&study->cells[0][i], metric), "%s", study->contenders[i].name);
    bars_draw(&bars, caption, metric_words[metric].format);
}

int command_lab(const struct options *options)
{
    static void (*const labs[STAGE_COUNT])(const struct options *) = {
        lab_blocking, lab_select, lab_poll,  lab_level, lab_edge,
        lab_single,   lab_pool,   lab_loops, lab_broker};
    char *end;
    long stage = strtol(options->operand, &end, 10);
    if (stage < 1 || stage > STAGE_COUNT || (*end != '\0' && *end != '-'))
        fatal("there is no lab \"%s\": choose from 01 to 09", options->operand);
    printf("Lab %s\n", contender_stage(options->root, (int)stage).name);
    labs[stage - 1](options);
    return 0;
}

/* CPU by thread. See threads.h. */
#include "labs/threads.h"

#include "run/usage.h"

#include <math.h>
#include <string.h>

const struct scenario lab_plain_echo = {
    "echo", .load = {SHAPE_ECHO, 200, .payload = 64, .window = 1, .seconds = 1},
    .launch.threads = 4};

struct bars lab_draw_threads(const struct options *options, int stage)
{
    struct bout bout;
    struct proc_thread threads[LAB_MAX_BARS] = {0};
    bout_begin(&bout, options, stage, lab_plain_echo);
    trial_play(&bout.trial, &(struct phase){.seconds = 2});
    size_t count = usage_threads(bout.trial.server.process.pid, threads, LAB_MAX_BARS);
    bout_end(&bout);

    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += threads[i].cpu;
    struct bars shares = {0};
    bars_add(&shares, threads[0].cpu / total, "main");
    for (size_t i = 1; i < count; i++) {
        /* A thread that was given no name has the program's. */
        if (strcmp(threads[i].name, threads[0].name) == 0)
            bars_add(&shares, threads[i].cpu / total, "worker-%zu", i);
        else
            bars_add(&shares, threads[i].cpu / total, "%s", threads[i].name);
    }
    char caption[96];
    text_set(caption, sizeof caption, "Share of the CPU that %s used, by thread",
             bout.contender.name);
    bars_draw(&shares, caption, format_percent);
    return shares;
}

double lab_busiest(const struct bars *shares, size_t first)
{
    double largest = 0;
    for (size_t i = first; i < shares->count; i++)
        largest = fmax(largest, shares->rows[i].value);
    return largest;
}

void lab_explain_cpus(const struct options *options)
{
    char placement[SENTENCE_SIZE];
    machine_explain_placement(&options->machine, 0, placement, sizeof placement);
    lab_say("%s", placement);
}

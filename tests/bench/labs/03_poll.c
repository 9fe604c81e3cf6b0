/* Lab 03: one active client among idle ones. poll's cost climbs and epoll's stays flat. */
#include "labs/lab.h"

#include <stdlib.h>

enum {
    STEPS = 5
};

static double cost(const struct study *study, size_t step, size_t stage)
{
    return cell_median(&study->cells[step][stage], METRIC_CPU);
}

void lab_poll(const struct options *options)
{
    lab_say("One client plays ping-pong while more and more others sit idle. What do the idle ones "
            "cost the server?");
    struct scenario steps[STEPS] = {0};
    struct load most = {SHAPE_ECHO, 1, .idle = 10000, .payload = 64, .window = 1, .seconds = 0.3};
    bool scaled_down = machine_fit(&options->machine, &most);
    for (size_t i = 0; i < STEPS; i++) {
        steps[i] = (struct scenario){.load = most, .scaled_down = scaled_down};
        steps[i].load.idle = most.idle * i / (STEPS - 1);
        text_set(steps[i].name, sizeof steps[i].name, "%zu idle", steps[i].load.idle);
    }
    struct study *study = lab_compare(options, 1, (const int[]){3, 4, 0}, steps, STEPS);

    struct bars costs = {0};
    for (size_t stage = 0; stage < 2; stage++) {
        for (size_t i = 0; i < STEPS; i++)
            bars_add(&costs, cost(study, i, stage), "%-11s %6s idle", study->contenders[stage].name,
                     format_count((double)study->scenarios[i].load.idle).text);
    }
    bars_draw(&costs, "Server CPU per message", format_time);
    double poll_growth = cost(study, STEPS - 1, 0) / cost(study, 0, 0);
    double epoll_growth = cost(study, STEPS - 1, 1) / cost(study, 0, 1);
    lab_conclude(
        poll_growth > 2 && epoll_growth < 2,
        "poll visits every descriptor on every call; epoll keeps a list of the ready ones.",
        "among %s idle clients, a message cost poll %s times what it cost poll with none, and "
        "cost epoll %s times what it cost epoll with none.",
        format_count((double)study->scenarios[STEPS - 1].load.idle).text,
        format_number(poll_growth).text, format_number(epoll_growth).text);
    free(study);
}

/* Lab 05: one flooding client and the others' worst wait; stage 06's read budget cures it. */
#include "labs/lab.h"

#include <stdlib.h>

void lab_edge(const struct options *options)
{
    static const struct scenario flood = {
        "flood",
        .load = {SHAPE_PAIRS, 10, .payload = 64, .window = 1, .interference = INTERFERENCE_FLOOD,
                 .seconds = 1.2, .paced_only = true, .rate = 1000}};
    lab_say("Ten quiet MQTT publishers each reach a subscriber. One more client floods the server "
            "in bursts of %d ms, faster than it can parse. How long do the quiet ones wait?",
            INTERFERER_BURST_MS);
    struct study *study = lab_compare(options, 3, (const int[]){4, 5, 6, 0}, &flood, 1);
    lab_draw_metric(study, METRIC_MAX, "The quiet clients' worst wait");
    double draining = cell_median(&study->cells[0][1], METRIC_MAX);
    double budgeted = cell_median(&study->cells[0][2], METRIC_MAX);
    lab_conclude(draining > 4 * budgeted,
                 "A loop that reads until EAGAIN stays with a client whose socket never runs dry. "
                 "A budget per turn gives the others theirs.",
                 "the worst wait was %s in 05 and %s in 06.", format_time(draining).text,
                 format_time(budgeted).text);
    free(study);
}

/* Lab 07: with no slow work the I/O thread is the limit, and the hand-off has a price. */
#include "labs/threads.h"

#include <stdlib.h>

void lab_pool(const struct options *options)
{
    lab_say("200 clients play ping-pong, and no request is slow. Do 07's four workers share the "
            "load?");
    struct bars shares = lab_draw_threads(options, 7);
    lab_conclude(shares.rows[0].value > 2 * lab_busiest(&shares, 1),
                 "Every read and write still passes through one thread, and more workers cannot "
                 "lift that limit.",
                 "the I/O thread used %s of the server's CPU, and the busiest worker %s.",
                 format_percent(shares.rows[0].value).text,
                 format_percent(lab_busiest(&shares, 1)).text);

    lab_say("And what does it cost to hand each request to the pool and back?");
    struct study *study = lab_compare(options, 3, (const int[]){6, 7, 0}, &lab_plain_echo, 1);
    lab_draw_metric(study, METRIC_CPU, "Server CPU per message");
    lab_draw_metric(study, METRIC_SWITCHES, "Context switches per message");
    struct spread single = cell_spread(&study->cells[0][0], METRIC_CPU);
    struct spread pooled = cell_spread(&study->cells[0][1], METRIC_CPU);
    lab_conclude(pooled.median > 1.05 * single.median,
                 "Two queues and two wake-ups are worth paying for slow work only.",
                 "a message cost %s in 06 and %s in 07, which is %s times its cost in 06.",
                 format_time(single.median).text, format_time(pooled.median).text,
                 format_number(pooled.median / single.median).text);
    lab_explain_cpus(options);
    free(study);
}

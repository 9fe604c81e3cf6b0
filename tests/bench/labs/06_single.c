/* Lab 06: one slow request stalls every client and every timer; stage 07's pool frees them. */
#include "labs/lab.h"

#include <errno.h>
#include <stdlib.h>

static void show_clients(const struct options *options)
{
    static const struct scenario slow = {"slow",
                                         .load = {SHAPE_ECHO, 20, .payload = 64, .window = 1,
                                                  .interference = INTERFERENCE_SLOW, .seconds = 1,
                                                  .paced_only = true, .rate = 1000},
                                         .launch.flags = "--slow-ms 200"};
    lab_say("Twenty clients ask for quick echoes. Now and then another sends a request that takes "
            "200 ms. Who else waits for it?");
    struct study *study = lab_compare(options, 3, (const int[]){6, 7, 0}, &slow, 1);
    lab_draw_metric(study, METRIC_P99, "The quick clients' wait, 99th percentile");
    double single = cell_median(&study->cells[0][0], METRIC_P99);
    double pooled = cell_median(&study->cells[0][1], METRIC_P99);
    lab_conclude(single > 100.0 * MILLISECOND && pooled < single / 4,
                 "Whatever runs on the Reactor's thread holds up every connection.",
                 "the quick clients waited %s in 06 and %s in 07.", format_time(single).text,
                 format_time(pooled).text);
    free(study);
}

/* A keep-alive of 1 s runs out after 1.5 s. Just before that, another client asks for slow work. */
static double time_keep_alive(const struct options *options, int stage)
{
    struct bout bout;
    struct client quiet;
    struct client slow;
    bout_begin(&bout, options, stage,
               (struct scenario){.load.shape = SHAPE_PAIRS, .launch.flags = "--slow-ms 1500"});
    const struct address *address = &bout.trial.server.address;
    struct mqtt_connect connect = {.version = MQTT_3_1_1, .client_id = "worker"};
    bout_require(&bout, client_join(&slow, address, LAB_PATIENCE, &connect, NULL));
    connect = (struct mqtt_connect){.version = MQTT_3_1_1, .client_id = "quiet", .keep_alive = 1};
    bout_require(&bout, client_join(&quiet, address, LAB_PATIENCE, &connect, NULL));
    int64_t start = clock_now();

    clock_sleep(1300 * MILLISECOND);
    struct mqtt_publish publish = {.topic = mqtt_text("slow")};
    mqtt_put_publish(&slow.output, MQTT_3_1_1, &publish);
    bout_require(&bout, client_flush(&slow));
    struct mqtt_packet packet;
    int result = client_await(&quiet, MQTT_DISCONNECT, &packet);
    double closed_after = (double)(clock_now() - start);
    bout_require(&bout, result == -ECONNRESET ? 0 : result);
    client_close(&quiet);
    client_close(&slow);
    bout_end(&bout);
    return closed_after;
}

static void show_timers(const struct options *options)
{
    lab_say("A silent MQTT client's keep-alive runs out after 1.5 s. At 1.3 s another client sends "
            "a request that takes 1.5 s. When does the timer fire?");
    double single = time_keep_alive(options, 6);
    double pooled = time_keep_alive(options, 7);
    struct bars times = {0};
    bars_add(&times, single, "06-reactor-single");
    bars_add(&times, pooled, "07-reactor-multi");
    bars_draw(&times, "The silent client is closed after", format_time);
    lab_conclude(single > pooled + 500.0 * MILLISECOND,
                 "Timers run on the same thread, so they are only as punctual as the slowest "
                 "handler.",
                 "the timer fired after %s in 06 and %s in 07.", format_time(single).text,
                 format_time(pooled).text);
}

void lab_single(const struct options *options)
{
    show_clients(options);
    show_timers(options);
}

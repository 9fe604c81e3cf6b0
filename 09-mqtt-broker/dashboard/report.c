#include "dashboard/report.h"

#include "dashboard/metrics.h"
#include "reactor/memory.h"

#include <inttypes.h>
#include <stdlib.h>

/* Writes an object, and leaves it open. */
static void open_object(struct text *json, struct metrics metrics)
{
    for (const struct metric *metric = metrics.items; metric->name != NULL; metric++)
        text_printf(json, "%s\"%s\":%.15g", metric == metrics.items ? "{" : ",", metric->name,
                    metric->value);
}

static void write_store(const struct broker *broker, struct text *json)
{
    const struct broker_store_stats stats = broker_store_stats(broker);
    if (!stats.has_store) {
        text_printf(json, "null");
        return;
    }
    open_object(json, metrics_of_store(stats));
    text_printf(json, ",\"sync\":\"%s\"}",
                broker_settings(broker)->sync == STORE_SYNC_ALWAYS ? "always" : "interval");
}

static void write_bridge(struct bridge_watch bridge, struct text *json)
{
    if (bridge.bridge == NULL) {
        text_printf(json, "null");
        return;
    }
    const char *address = bridge.status(bridge.bridge).address;
    open_object(json, metrics_of_bridge(bridge));
    text_printf(json, ",\"address\":");
    text_append_json(json, span_of(address != NULL ? address : ""));
    text_printf(json, "}");
}

static void write_loops(const struct history *history, struct text *json)
{
    for (size_t i = 0; i < history->loop_count; i++) {
        const struct watched_loop *watched = &history->loops[i];
        const struct loop_second *lately = &watched->last_second;
        text_printf(json, "%s\n", i > 0 ? "," : "");
        open_object(json, metrics_of_loop(watched->loop));
        text_printf(json,
                    ",\"name\":\"%s\",\"stuck\":%s,\"last_second\":{\"waiting_ratio\":%.4f,"
                    "\"task_ratio\":%.4f,\"turns\":%.0f,\"longest_turn_seconds\":%.6f}}",
                    watched->name, watched_loop_is_stuck(watched) ? "true" : "false",
                    lately->waiting_ratio, lately->task_ratio, lately->turns,
                    seconds_of(lately->longest_turn_ns));
    }
}

static void write_samples(const struct history *history, struct text *json)
{
    const uint64_t end = history->sample_count;
    const uint64_t first = end > HISTORY_SAMPLES ? end - HISTORY_SAMPLES : 0;
    for (uint64_t number = first; number < end; number++) {
        const struct sample *sample = &history->samples[number % HISTORY_SAMPLES];
        text_printf(json,
                    "%s\n{\"connections\":%" PRIu64 ",\"received\":%.1f,\"sent\":%.1f,"
                    "\"dropped\":%.1f,\"longest_turn_seconds\":%.6f}",
                    number > first ? "," : "", sample->connections, sample->received_per_second,
                    sample->sent_per_second, sample->dropped_per_second,
                    seconds_of(sample->longest_turn_ns));
    }
}

void report_status(const struct dashboard *dashboard, struct text *json)
{
    text_printf(json, "{\"version\":\"%s\",\n\"broker\":", BROKER_VERSION);
    open_object(json, metrics_of_broker(dashboard->broker));
    text_printf(json, "},\n\"store\":");
    write_store(dashboard->broker, json);
    text_printf(json, ",\n\"bridge\":");
    write_bridge(dashboard->bridge, json);
    text_printf(json, ",\n\"loops\":[");
    write_loops(&dashboard->history, json);
    text_printf(json, "],\n\"history\":[");
    write_samples(&dashboard->history, json);
    text_printf(json, "]}\n");
}

static void write_metric_name(struct text *out, const char *part, const struct metric *metric)
{
    text_printf(out, "ninemq_%s%s%s", part, metric->name,
                metric->kind == METRIC_COUNTER ? "_total" : "");
}

static void describe_metric(struct text *out, const char *part, const struct metric *metric)
{
    text_printf(out, "# HELP ");
    write_metric_name(out, part, metric);
    text_printf(out, " %s\n# TYPE ", metric->help);
    write_metric_name(out, part, metric);
    text_printf(out, " %s\n", metric->kind == METRIC_COUNTER ? "counter" : "gauge");
}

static void write_metrics(struct text *out, const char *part, struct metrics metrics)
{
    for (const struct metric *metric = metrics.items; metric->name != NULL; metric++) {
        describe_metric(out, part, metric);
        write_metric_name(out, part, metric);
        text_printf(out, " %.15g\n", metric->value);
    }
}

/* The format wants all lines of one metric together, so the loops are the inner round. */
static void write_loop_metrics(struct text *out, const struct history *history)
{
    struct metrics *of_loop = reactor_alloc(history->loop_count * sizeof *of_loop);
    for (size_t i = 0; i < history->loop_count; i++)
        of_loop[i] = metrics_of_loop(history->loops[i].loop);
    for (size_t item = 0; of_loop[0].items[item].name != NULL; item++) {
        describe_metric(out, "loop_", &of_loop[0].items[item]);
        for (size_t i = 0; i < history->loop_count; i++) {
            write_metric_name(out, "loop_", &of_loop[i].items[item]);
            text_printf(out, "{loop=\"%s\"} %.15g\n", history->loops[i].name,
                        of_loop[i].items[item].value);
        }
    }
    free(of_loop);
}

void report_metrics(const struct dashboard *dashboard, struct text *out)
{
    write_metrics(out, "", metrics_of_broker(dashboard->broker));
    write_metrics(out, "store_", metrics_of_store(broker_store_stats(dashboard->broker)));
    write_metrics(out, "bridge_", metrics_of_bridge(dashboard->bridge));
    write_loop_metrics(out, &dashboard->history);
}

/* Shared wording. See words.h. */
#include "report/words.h"

#include <math.h>

const struct metric_words metric_words[METRIC_COUNT] = {
    [METRIC_RATE] = {"messages_per_second", "messages/s", format_count},
    [METRIC_BANDWIDTH] = {"bytes_per_second", NULL, format_bytes},
    [METRIC_CPU] = {"cpu_ns_per_message", "CPU/msg", format_time},
    [METRIC_SWITCHES] = {"switches_per_message", "switch/msg", format_number},
    [METRIC_SERVER_BUSY] = {"server_cpus_busy", NULL, format_percent},
    [METRIC_GENERATOR_BUSY] = {"generator_cpus_busy", NULL, format_percent},
    [METRIC_GENERATOR_QUEUED] = {"generator_share_queued", NULL, format_percent},
    [METRIC_P50] = {"p50_ns", "p50", format_time},
    [METRIC_P99] = {"p99_ns", "p99", format_time},
    [METRIC_P999] = {"p999_ns", "p99.9", format_time},
    [METRIC_MAX] = {"max_ns", "max", format_time},
    [METRIC_LAG] = {"generator_lag_p99_ns", NULL, format_time},
    [METRIC_MEMORY] = {"bytes_per_connection", "mem/conn", format_bytes},
    [METRIC_CONNECT_CPU] = {"cpu_ns_per_connect", NULL, format_time},
    [METRIC_SILENCE] = {"longest_silence_ns", NULL, format_time},
};

double words_figure(const struct cell *cell, enum metric metric)
{
    struct spread spread = cell_spread(cell, metric);
    return metric == METRIC_MAX ? spread.high : spread.median;
}

bool words_has_column(const struct study *study, size_t scenario, enum metric metric)
{
    for (size_t i = 0; i < study->contender_count && metric_words[metric].heading != NULL; i++) {
        if (!isnan(cell_median(&study->cells[scenario][i], metric)))
            return true;
    }
    return false;
}

struct label words_spread(const struct cell *cell, enum metric metric)
{
    struct spread spread = cell_spread(cell, metric);
    struct label label = {""};
    if (cell->run_count > 1 && spread.median > 0)
        text_set(label.text, sizeof label.text, "+-%s",
                 format_percent((spread.high - spread.low) / 2 / spread.median).text);
    return label;
}

struct label words_median_and_spread(const struct cell *cell, enum metric metric)
{
    struct label label = metric_words[metric].format(cell_median(cell, metric));
    struct label spread = words_spread(cell, metric);
    if (spread.text[0] != '\0')
        text_append(label.text, sizeof label.text, " %s", spread.text);
    return label;
}

static void append_clients(const struct load *load, char text[SENTENCE_SIZE])
{
    static const char *const around[][2] = {
        [SHAPE_ECHO] = {"", " clients"},
        [SHAPE_STORM] = {"waves of ", " clients that connect and greet, 100 at a time"},
        [SHAPE_PAIRS] = {"", " pairs"},
        [SHAPE_FAN_OUT] = {"1 to ", ""},
        [SHAPE_FAN_IN] = {"", " to 1 by wildcard"},
    };
    if (load->connections == 1 && (load->shape == SHAPE_ECHO || load->shape == SHAPE_PAIRS))
        text_append(text, SENTENCE_SIZE, "1 %s", load->shape == SHAPE_ECHO ? "client" : "pair");
    else
        text_append(text, SENTENCE_SIZE, "%s%s%s", around[load->shape][0],
                    format_count((double)load->connections).text, around[load->shape][1]);
    if (load->idle > 0)
        text_append(text, SENTENCE_SIZE, " among %s idle", format_count((double)load->idle).text);
}

void words_load(const struct scenario *scenario, char text[SENTENCE_SIZE])
{
    const struct load *load = &scenario->load;
    text[0] = '\0';
    append_clients(load, text);
    if (load->unrelated > 0)
        text_append(text, SENTENCE_SIZE, " among %s unrelated subscriptions",
                    format_count((double)load->unrelated).text);
    if (load_protocol(load) == PROTOCOL_MQTT)
        text_append(text, SENTENCE_SIZE, ", %sQoS %u", load->version_5 ? "MQTT 5, " : "",
                    load->qos);
    if (load->shape != SHAPE_STORM)
        text_append(text, SENTENCE_SIZE, ", %s", format_bytes((double)load->payload).text);
    if (load->shape != SHAPE_STORM && !load->paced_only)
        text_append(text, SENTENCE_SIZE, ", %zu in flight", load->window);
    if (load->interference == INTERFERENCE_SLOW)
        text_append(text, SENTENCE_SIZE, ", beside a client with slow requests");
    if (scenario->series == SERIES_ECHO_LOOPS || scenario->series == SERIES_MQTT_LOOPS)
        text_append(text, SENTENCE_SIZE, ", on %zu worker thread%s", scenario->launch.threads,
                    scenario->launch.threads > 1 ? "s" : "");
    if (load->rate > 0)
        text_append(text, SENTENCE_SIZE, "; latency at %s/s", format_count(load->rate).text);
    if (scenario->scaled_down)
        text_append(text, SENTENCE_SIZE, " (scaled down to the descriptor limit)");
}

static void append_remark(char text[SENTENCE_SIZE], const char *remark, const char *figure)
{
    text_append(text, SENTENCE_SIZE, "%s%s%s", text[0] != '\0' ? "; " : "", remark, figure);
}

void words_remarks(const struct scenario *scenario, const struct cell *cell,
                   char text[SENTENCE_SIZE])
{
    const double long_silence = 250.0 * MILLISECOND;
    const struct result *trouble = cell_trouble(cell);
    text[0] = '\0';
    if (trouble != NULL) {
        append_remark(text, trouble->outcome == OUTCOME_FAULT ? "FAULT: " : "",
                      trouble->problem.text);
        return;
    }
    if (cell->run_count > 0 && cell->runs[0].granted_qos < scenario->load.qos)
        append_remark(text, "delivers at QoS ", format_count(cell->runs[0].granted_qos).text);
    if (cell_generator_limited(cell))
        append_remark(text, "generator-limited", "");
    if (cell_median(cell, METRIC_GENERATOR_QUEUED) > 0.1)
        append_remark(text, "CPU shared", "");
    if (cell_generator_late(cell))
        append_remark(text, "generator ran late", "");
    double silence = cell_spread(cell, METRIC_SILENCE).high;
    if (silence > long_silence)
        append_remark(text, "stalled for ", format_time(silence).text);
}

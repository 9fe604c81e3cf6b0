/* The report for programs. CSV has a row per scenario and server, with the median, lowest and
 * highest of each metric. JSON has every run. A figure that was not measured is empty or null. */
#include "report/report.h"

#include <inttypes.h>
#include <math.h>

static const char *const outcome_names[] = {
    [OUTCOME_OK] = "ok", [OUTCOME_UNABLE] = "unable", [OUTCOME_FAULT] = "fault"};

static const char *cell_outcome(const struct cell *cell)
{
    return outcome_names[cell->runs[cell->run_count - 1].outcome];
}

static void write_number(FILE *out, const char *before, double number, const char *missing)
{
    if (isfinite(number))
        fprintf(out, "%s%.9g", before, number);
    else
        fprintf(out, "%s%s", before, missing);
}

static void write_csv_text(FILE *out, const char *text)
{
    fputs(",\"", out);
    for (; *text != '\0'; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputc('"', out);
}

static void write_csv_row(FILE *out, const struct study *study, size_t row, size_t column)
{
    const struct scenario *scenario = &study->scenarios[row];
    const struct load *load = &scenario->load;
    const struct cell *cell = &study->cells[row][column];
    char remarks[SENTENCE_SIZE];
    words_remarks(scenario, cell, remarks);
    fputs(scenario->name, out);
    write_csv_text(out, study->contenders[column].name);
    fprintf(out, ",%s,%zu,%zu,%zu,%zu,%u,%zu,%.0f", cell_outcome(cell), cell->run_count,
            load->connections, load->idle, load->payload, load->qos, load->window, load->rate);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct spread spread = cell_spread(cell, metric);
        write_number(out, ",", spread.median, "");
        write_number(out, ",", spread.low, "");
        write_number(out, ",", spread.high, "");
    }
    write_csv_text(out, remarks);
    fputc('\n', out);
}

void report_write_csv(FILE *out, const struct report *report)
{
    const struct study *study = report->study;
    fputs("scenario,server,outcome,runs,connections,idle,payload,qos,window,offered_rate", out);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const char *key = metric_words[metric].key;
        fprintf(out, ",%s,%s_low,%s_high", key, key, key);
    }
    fputs(",remarks\n", out);
    for (size_t row = 0; row < study->scenario_count; row++) {
        for (size_t column = 0; column < study->contender_count; column++) {
            if (study->cells[row][column].run_count > 0)
                write_csv_row(out, study, row, column);
        }
    }
}

static void write_json_text(FILE *out, const char *before, const char *key, const char *text)
{
    fprintf(out, "%s\"%s\": \"", before, key);
    for (; *text != '\0'; text++) {
        if (*text == '"' || *text == '\\')
            fprintf(out, "\\%c", *text);
        else if ((unsigned char)*text < ' ')
            fprintf(out, "\\u%04x", (unsigned)*text);
        else
            fputc(*text, out);
    }
    fputc('"', out);
}

static void write_json_cell(FILE *out, const struct study *study, size_t row, size_t column)
{
    const struct cell *cell = &study->cells[row][column];
    const struct faults *faults = &cell->runs[cell->run_count - 1].faults;
    char remarks[SENTENCE_SIZE];
    words_remarks(&study->scenarios[row], cell, remarks);
    write_json_text(out, "\n    {", "server", study->contenders[column].name);
    write_json_text(out, ", ", "outcome", cell_outcome(cell));
    write_json_text(out, ", ", "remarks", remarks);
    fprintf(out,
            ",\n     \"lost\": %" PRIu64 ", \"duplicated\": %" PRIu64 ", \"reordered\": %" PRIu64
            ", \"corrupted\": %" PRIu64 ", \"stalled\": %" PRIu64,
            faults->lost, faults->duplicated, faults->reordered, faults->corrupted,
            faults->stalled);
    fprintf(out, ", \"generator_threads\": %zu", cell->runs[0].generator_threads);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        fprintf(out, ",\n     \"%s\": ", metric_words[metric].key);
        write_number(out, "{\"median\": ", cell_median(cell, metric), "null");
        for (size_t run = 0; run < cell->run_count; run++)
            write_number(out, run == 0 ? ", \"runs\": [" : ", ", cell->runs[run].metrics[metric],
                         "null");
        fputs("]}", out);
    }
    fputc('}', out);
}

static void write_json_scenario(FILE *out, const struct study *study, size_t row)
{
    const struct scenario *scenario = &study->scenarios[row];
    const struct load *load = &scenario->load;
    char words[SENTENCE_SIZE];
    words_load(scenario, words);
    write_json_text(out, row == 0 ? "\n  {" : ",\n  {", "name", scenario->name);
    write_json_text(out, ", ", "load", words);
    fprintf(out,
            ",\n   \"connections\": %zu, \"idle\": %zu, \"payload\": %zu, \"qos\": %u, "
            "\"window\": %zu, \"offered_rate\": %.0f, \"seconds\": %g, \"scaled_down\": %s,\n"
            "   \"threads\": %zu, \"results\": [",
            load->connections, load->idle, load->payload, load->qos, load->window, load->rate,
            load->seconds, scenario->scaled_down ? "true" : "false", scenario->launch.threads);
    const char *separator = "";
    for (size_t column = 0; column < study->contender_count; column++) {
        if (study->cells[row][column].run_count == 0)
            continue;
        fputs(separator, out);
        write_json_cell(out, study, row, column);
        separator = ",";
    }
    fputs("]}", out);
}

void report_write_json(FILE *out, const struct report *report)
{
    const struct study *study = report->study;
    write_json_text(out, "{", "command", report->command_line);
    write_json_text(out, ",\n ", "date", report->facts.date);
    write_json_text(out, ",\n ", "commit", report->facts.commit);
    write_json_text(out, ",\n ", "kernel", report->facts.kernel);
    write_json_text(out, ",\n ", "processor", report->facts.processor);
    write_json_text(out, ",\n ", "memory", report->facts.memory);
    write_json_text(out, ",\n ", "placement", report->placement);
    fprintf(out, ",\n \"cpus\": %zu,\n \"descriptor_limit\": %zu,\n \"scenarios\": [",
            study->machine->cpu_count, study->machine->descriptor_limit);
    for (size_t row = 0; row < study->scenario_count; row++)
        write_json_scenario(out, study, row);
    fputs("]}\n", out);
}

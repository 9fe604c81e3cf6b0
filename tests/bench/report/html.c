/* The report as one HTML file: no script, no network, and type large enough for a projector. */
#include "report/report.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<title>ninestep benchmark</title>\n<style>\n"
    "body { font: 20px/1.45 system-ui, sans-serif; color: #111; background: #fff;\n"
    "       max-width: 1500px; margin: 0 auto; padding: 1em 1.5em }\n"
    "h1 { font-size: 2em; margin: .2em 0 } h2 { font-size: 1.5em; margin: 0 }\n"
    "section { border-top: 2px solid #ddd; margin-top: 1.5em; padding-top: 1em }\n"
    "p { margin: .3em 0 .8em } nav a { margin-right: 1em; color: #1d4ed8; white-space: nowrap }\n"
    ".ok { color: #047857 } .fault { color: #b91c1c } .ok, .fault { font-weight: 600 }\n"
    ".charts { display: grid; gap: 1em; margin-bottom: .8em;\n"
    "          grid-template-columns: repeat(auto-fit, minmax(min(460px, 100%), 1fr)) }\n"
    "svg { width: 100%; max-height: 80vh } .scroll { overflow-x: auto }\n"
    "summary { cursor: pointer; color: #1d4ed8; margin: .4em 0 }\n"
    "table { border-collapse: collapse; font-size: .85em; font-variant-numeric: tabular-nums }\n"
    "th, td { padding: .2em .6em; text-align: right; white-space: nowrap }\n"
    "tr { border-bottom: 1px solid #ddd } small { color: #555 }\n"
    "th:first-child, .words { text-align: left } .words { white-space: normal }\n"
    "</style>\n<h1>ninestep benchmark</h1>\n";

static const char method[] =
    "<p>Each run starts a fresh server and warms it up. Bars are medians of interleaved runs, and "
    "the black line on a bar is their range. Throughput and CPU are taken at full speed. Latency "
    "is "
    "taken at a fixed offered rate, from the time at which each message was due. A <b>*</b> marks "
    "a figure where the generator was the limit, so the server can do more.</p>\n";

static void write_row(FILE *out, const struct study *study, size_t scenario, size_t contender)
{
    const struct cell *cell = &study->cells[scenario][contender];
    const struct result *trouble = cell_trouble(cell);
    fputs("<tr><th>", out);
    report_write_escaped(out, study->contenders[contender].name);
    for (enum metric metric = 0; metric < METRIC_COUNT && trouble == NULL; metric++) {
        if (!words_has_column(study, scenario, metric))
            continue;
        fprintf(out, "<td>%s", metric_words[metric].format(words_figure(cell, metric)).text);
        struct label spread = words_spread(cell, metric);
        if (metric <= METRIC_CPU && spread.text[0] != '\0')
            fprintf(out, " <small>&plusmn;%s</small>", spread.text + 2);
    }
    char remarks[SENTENCE_SIZE];
    words_remarks(&study->scenarios[scenario], cell, remarks);
    fprintf(out, "<td colspan=\"%d\" class=\"words%s\">", trouble != NULL ? METRIC_COUNT : 1,
            trouble != NULL && trouble->outcome == OUTCOME_FAULT ? " fault" : "");
    report_write_escaped(out, remarks);
    fputc('\n', out);
}

static void write_table(FILE *out, const struct study *study, size_t scenario)
{
    fputs("<div class=\"scroll\"><table>\n<tr><th>server", out);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (words_has_column(study, scenario, metric))
            fprintf(out, "<th>%s", metric_words[metric].heading);
    }
    fputs("<th class=\"words\">remarks\n", out);
    for (size_t i = 0; i < study->contender_count; i++) {
        if (study->cells[scenario][i].run_count > 0)
            write_row(out, study, scenario, i);
    }
    fputs("</table></div>\n", out);
}

static void write_charts(FILE *out, const struct study *study, size_t scenario)
{
    const struct load *load = &study->scenarios[scenario].load;
    fputs("<div class=\"charts\">\n", out);
    if (load->shape == SHAPE_STORM)
        report_write_bar_chart(out, study, scenario, METRIC_RATE,
                               "Connections a second (higher is better)");
    else if (load->payload >= 4096)
        report_write_bar_chart(out, study, scenario, METRIC_BANDWIDTH,
                               "Payload a second (higher is better)");
    else
        report_write_bar_chart(out, study, scenario, METRIC_RATE,
                               "Messages a second (higher is better)");
    if (load->interference == INTERFERENCE_NONE && words_has_column(study, scenario, METRIC_CPU))
        report_write_bar_chart(out, study, scenario, METRIC_CPU,
                               load->shape == SHAPE_STORM
                                   ? "Server CPU per connection (lower is better)"
                                   : "Server CPU per message (lower is better)");
    else
        report_write_bar_chart(out, study, scenario, METRIC_P99, "p99 latency (lower is better)");
    fputs("</div>\n", out);
}

static bool is_in_line_chart(const struct study *study, size_t scenario)
{
    return report_has_series(study, study->scenarios[scenario].series);
}

static bool has_loops(const struct study *study)
{
    return report_has_series(study, SERIES_ECHO_LOOPS) ||
           report_has_series(study, SERIES_MQTT_LOOPS);
}

static void write_scenario(FILE *out, const struct study *study, size_t index)
{
    const struct scenario *scenario = &study->scenarios[index];
    char load[SENTENCE_SIZE];
    words_load(scenario, load);
    fprintf(out, "<section id=\"%s\"><h2>%s</h2>\n<p>%s</p>\n", scenario->name, scenario->title,
            load);
    write_charts(out, study, index);
    write_table(out, study, index);
    fputs("</section>\n", out);
}

/* The tables behind a line chart, each folded away. */
static void write_steps(FILE *out, const struct study *study, enum series_kind series)
{
    for (size_t i = 0; i < study->scenario_count; i++) {
        if (study->scenarios[i].series != series)
            continue;
        char load[SENTENCE_SIZE];
        words_load(&study->scenarios[i], load);
        fprintf(out, "<details><summary>%s</summary>\n", load);
        write_table(out, study, i);
        fputs("</details>\n", out);
    }
}

static void write_idle_scaling(FILE *out, const struct report *report)
{
    const struct study *study = report->study;
    size_t largest = 0;
    fputs("<section id=\"idle\"><h2>Idle scaling</h2>\n", out);
    report_write_idle_chart(out, report);
    report_write_idle_close_up(out, report);
    for (size_t i = 0; i < study->scenario_count; i++)
        largest = study->scenarios[i].series == SERIES_IDLE ? i : largest;
    fputs("<div class=\"charts\">\n", out);
    report_write_bar_chart(out, study, largest, METRIC_MEMORY,
                           "Memory per idle connection (lower is better)");
    report_write_bar_chart(out, study, largest, METRIC_CONNECT_CPU,
                           "Server CPU to take one on (lower is better)");
    fputs("</div>\n", out);
    write_steps(out, study, SERIES_IDLE);
    fputs("</section>\n", out);
}

static void write_loop_scaling(FILE *out, const struct report *report)
{
    const struct study *study = report->study;
    fputs("<section id=\"loops\"><h2>Throughput against loops</h2>\n", out);
    if (report_has_series(study, SERIES_ECHO_LOOPS))
        report_write_echo_loops_chart(out, report);
    write_steps(out, study, SERIES_ECHO_LOOPS);
    if (report_has_series(study, SERIES_MQTT_LOOPS))
        report_write_mqtt_loops_chart(out, report);
    write_steps(out, study, SERIES_MQTT_LOOPS);
    fputs("</section>\n", out);
}

static void write_summary(FILE *out, const struct report *report)
{
    const struct study *study = report->study;
    size_t faults = study_count_faults(study);
    if (faults == 0)
        fprintf(out,
                "<p class=\"ok\">%s messages checked byte for byte; none lost, doubled or out of "
                "order.</p>\n",
                format_count((double)study_count_checked(study)).text);
    else
        fprintf(out, "<p class=\"fault\">Runs with a fault: %zu. The tables say which.</p>\n",
                faults);
    fprintf(out, "<p>%s</p>\n<nav>", report->placement);
    if (report_has_series(study, SERIES_IDLE))
        fputs("<a href=\"#idle\">Idle scaling</a>\n", out);
    if (has_loops(study))
        fputs("<a href=\"#loops\">Throughput against loops</a>\n", out);
    for (size_t i = 0; i < study->scenario_count; i++) {
        if (!is_in_line_chart(study, i))
            fprintf(out, "<a href=\"#%s\">%s</a>\n", study->scenarios[i].name,
                    study->scenarios[i].title);
    }
    fputs("<a href=\"#method\">Method</a></nav>\n", out);
}

static void write_method(FILE *out, const struct report *report)
{
    const struct machine *machine = report->study->machine;
    const char *const facts[][2] = {
        {"Command", report->command_line}, {"Commit", report->facts.commit},
        {"Date", report->facts.date},      {"Processor", report->facts.processor},
        {"Memory", report->facts.memory},  {"Kernel", report->facts.kernel},
    };
    fprintf(out, "<section id=\"method\"><h2>Method</h2>\n%s<table>\n", method);
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        fprintf(out, "<tr><th>%s<td class=\"words\">", facts[i][0]);
        report_write_escaped(out, facts[i][1]);
    }
    fprintf(
        out,
        "\n<tr><th>CPUs<td class=\"words\">%zu\n<tr><th>Descriptor limit<td class=\"words\">%zu\n"
        "<tr><th>Runs of each<td class=\"words\">%zu\n</table></section>\n",
        machine->cpu_count, machine->descriptor_limit, report->study->repeat);
}

void report_write_html(FILE *out, const struct report *report)
{
    const struct study *study = report->study;
    fputs(head, out);
    write_summary(out, report);
    if (report_has_series(study, SERIES_IDLE))
        write_idle_scaling(out, report);
    if (has_loops(study))
        write_loop_scaling(out, report);
    for (size_t i = 0; i < study->scenario_count; i++) {
        if (!is_in_line_chart(study, i))
            write_scenario(out, study, i);
    }
    write_method(out, report);
    fputs("</html>\n", out);
}

/* A study's results in every form: terminal, CSV, JSON, HTML and SVG. Each writer leaves errors on
 * the stream, for the caller to find when it closes it. */
#ifndef REPORT_H
#define REPORT_H

#include "report/words.h"

/* A finished study, and what a reader needs in order to repeat it. */
struct report {
    const struct study *study;
    struct machine_facts facts;
    const char *command_line;
    char placement[SENTENCE_SIZE];
};

void report_write_table(FILE *out, const struct report *report);
void report_write_csv(FILE *out, const struct report *report);
void report_write_json(FILE *out, const struct report *report);
void report_write_html(FILE *out, const struct report *report);

/* Whether the study has enough steps of that series for a chart. */
bool report_has_series(const struct study *study, enum series_kind series);

/* The charts of the series. Each stands alone as a file, or inside a page. */
void report_write_idle_chart(FILE *out, const struct report *report);
void report_write_idle_close_up(FILE *out, const struct report *report);
void report_write_echo_loops_chart(FILE *out, const struct report *report);
void report_write_mqtt_loops_chart(FILE *out, const struct report *report);

/* One bar per contender, with the range of its runs. */
void report_write_bar_chart(FILE *out, const struct study *study, size_t scenario,
                            enum metric metric, const char *caption);

/* One scenario's part of the terminal table. */
void report_write_scenario(FILE *out, const struct study *study, size_t scenario);

/* Text as text, in HTML or SVG. */
void report_write_escaped(FILE *out, const char *text);

#endif

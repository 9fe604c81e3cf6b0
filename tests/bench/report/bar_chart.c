/* The bar charts: one scenario, and a bar for each server. */
#include "report/report.h"
#include "report/svg.h"

#include <math.h>

enum {
    BAR_WIDTH = 700,
    BAR_LEFT = 240,
    BAR_LONGEST = 330,
    BAR_ROW = 34,
    BAR_TOP = 40
};

static void write_bar(FILE *out, const struct cell *cell, enum metric metric, double scale,
                      double y, const char *colour)
{
    const struct result *trouble = cell_trouble(cell);
    struct spread spread = cell_spread(cell, metric);
    if (trouble != NULL && trouble->outcome == OUTCOME_FAULT) {
        svg_text(out, BAR_LEFT, y + 6, "start", "#b91c1c", "fault: see the table");
    } else if (isnan(spread.median)) {
        svg_text(out, BAR_LEFT, y + 6, "start", "#555",
                 trouble != NULL ? trouble->problem.text : "not measured");
    } else {
        double end = BAR_LEFT + fmin(spread.high * scale, BAR_LONGEST);
        svg_line(out, BAR_LEFT, y, BAR_LEFT + fmax(spread.median * scale, 1), y, colour, 24);
        svg_line(out, BAR_LEFT + spread.low * scale, y, end, y, "#111", 2);
        struct label label = metric_words[metric].format(spread.median);
        if (metric <= METRIC_BANDWIDTH && cell_generator_limited(cell))
            text_append(label.text, sizeof label.text, " *");
        svg_text(out, end + 8, y + 6, "start", "#111", label.text);
    }
}

void report_write_bar_chart(FILE *out, const struct study *study, size_t scenario,
                            enum metric metric, const char *caption)
{
    const struct cell *cells = study->cells[scenario];
    double largest = 0;
    int rows = 0;
    for (size_t i = 0; i < study->contender_count; i++) {
        /* One wild run may lose the tip of its whisker, but does not flatten every bar. */
        struct spread spread = cell_spread(&cells[i], metric);
        largest = fmax(largest, fmin(spread.high, spread.median * 1.25));
        rows += cells[i].run_count > 0 ? 1 : 0;
    }
    svg_begin(out, BAR_WIDTH, BAR_TOP + rows * BAR_ROW, caption);
    double y = BAR_TOP + BAR_ROW / 2.0;
    for (size_t i = 0; i < study->contender_count; i++) {
        if (cells[i].run_count == 0)
            continue;
        svg_text(out, BAR_LEFT - 10, y + 6, "end", "#111", study->contenders[i].name);
        write_bar(out, &cells[i], metric, largest > 0 ? BAR_LONGEST / largest : 0, y,
                  svg_colour(&study->contenders[i]));
        y += BAR_ROW;
    }
    svg_end(out);
}

/* The line charts: a series of scenarios, and a line for each server. Lines are named where they
 * end, since a projector is unkind to legends. */
#include "report/report.h"
#include "report/svg.h"

#include <math.h>

enum {
    CHART_WIDTH = 1100,
    CHART_HEIGHT = 560,
    NAME_ROW = 26,
    PANEL_COLUMNS = 3,
    PANEL_WIDTH = 360,
    PANEL_HEIGHT = 190,
    PANELS_TOP = 50
};

struct plot {
    FILE *out;
    const struct study *study;
    enum series_kind series;
    enum metric metric;
    double left, right, top, bottom; /* the edges of the area that the lines are in */
    double most_x, most_y;           /* the values at its right and top edges */
};

/* Where a contender's line ends, and what to call it. */
struct line_end {
    double x;
    double y;
    const char *colour;
    char text[SENTENCE_SIZE];
};

bool report_has_series(const struct study *study, enum series_kind series)
{
    size_t count = 0;
    for (size_t i = 0; i < study->scenario_count; i++)
        count += study->scenarios[i].series == series ? 1 : 0;
    return series != SERIES_NONE && count > 1;
}

/* The number that changes along a series. */
static double step_value(const struct scenario *scenario)
{
    return (double)(scenario->series == SERIES_IDLE ? scenario->load.idle
                                                    : scenario->launch.threads);
}

static double plot_x(const struct plot *plot, double value)
{
    return plot->left + value / plot->most_x * (plot->right - plot->left);
}

static double plot_y(const struct plot *plot, double value)
{
    return plot->bottom - value / plot->most_y * (plot->bottom - plot->top);
}

/* Sets the scales so that they hold every point of the steps up to `last_value`. */
static void fit_scales(struct plot *plot, double last_value)
{
    const struct study *study = plot->study;
    plot->most_x = plot->most_y = 1;
    for (size_t row = 0; row < study->scenario_count; row++) {
        if (study->scenarios[row].series != plot->series)
            continue;
        double value = step_value(&study->scenarios[row]);
        plot->most_x = fmax(plot->most_x, value);
        for (size_t i = 0; i < study->contender_count && value <= last_value; i++)
            plot->most_y = fmax(plot->most_y, cell_median(&study->cells[row][i], plot->metric));
    }
}

/* 1, 2 or 5 times a power of ten, such that `count` steps cover `range`. It is at least 1. */
static double round_step(double range, double count)
{
    double least = fmax(1, range / count);
    double power = pow(10, floor(log10(least)));
    double factor = least / power;
    if (factor <= 2)
        return power * (factor <= 1 ? 1 : 2);
    return power * (factor <= 5 ? 5 : 10);
}

/* Draws up to `rules` steps on each axis, and raises the top of the scale to the last of them. */
static void write_axes(struct plot *plot, double rules)
{
    double step = round_step(plot->most_y, rules);
    int steps = (int)ceil(plot->most_y / step);
    plot->most_y = steps * step;
    for (int i = 0; i <= steps; i++) {
        double y = plot_y(plot, i * step);
        svg_line(plot->out, plot->left, y, plot->right, y, i == 0 ? "#555" : "#ddd", 1);
        svg_text(plot->out, plot->left - 10, y + 6, "end", "#333",
                 i == 0 ? "0" : metric_words[plot->metric].format(i * step).text);
    }
    step = round_step(plot->most_x, rules);
    for (int i = 0; i * step <= plot->most_x; i++)
        svg_text(plot->out, plot_x(plot, i * step), plot->bottom + 26, "middle", "#333",
                 format_count(i * step).text);
}

/* Draws the line on to the next point, or as far as the top edge if the point lies above it. */
static void extend_line(const struct plot *plot, struct line_end *end, double x, double y,
                        bool hollow)
{
    if (!isnan(end->x) && (y >= plot->top || end->y >= plot->top)) {
        double slope = (x - end->x) / (y - end->y);
        double from_x = end->y < plot->top ? end->x + (plot->top - end->y) * slope : end->x;
        double to_x = y < plot->top ? end->x + (plot->top - end->y) * slope : x;
        svg_line(plot->out, from_x, fmax(end->y, plot->top), to_x, fmax(y, plot->top), end->colour,
                 3);
    }
    if (y >= plot->top)
        svg_dot(plot->out, x, y, end->colour, hollow);
    end->x = x;
    end->y = y;
}

/* False if the contender has no point at all. The end's text does not have the contender's name. */
static bool write_line(const struct plot *plot, size_t column, struct line_end *end)
{
    const struct study *study = plot->study;
    *end = (struct line_end){.x = NAN, .colour = svg_colour(&study->contenders[column])};
    for (size_t row = 0; row < study->scenario_count; row++) {
        if (study->scenarios[row].series != plot->series)
            continue;
        const struct cell *cell = &study->cells[row][column];
        const struct result *trouble = cell_trouble(cell);
        double value = cell_median(cell, plot->metric);
        if (trouble != NULL)
            text_set(end->text, sizeof end->text, "stops at %s",
                     trouble->outcome == OUTCOME_FAULT ? "a fault" : trouble->problem.text);
        if (isnan(value))
            break;
        extend_line(plot, end, plot_x(plot, step_value(&study->scenarios[row])),
                    plot_y(plot, value),
                    plot->metric == METRIC_RATE && cell_generator_limited(cell));
        text_set(end->text, sizeof end->text, "%s", metric_words[plot->metric].format(value).text);
    }
    return !isnan(end->x);
}

/* From the lowest line up, each name goes beside its line's end or just above the last name. */
static void write_names(const struct plot *plot, struct line_end *ends, size_t count)
{
    double floor_y = plot->bottom + NAME_ROW;
    for (; count > 0; count--) {
        struct line_end *lowest = &ends[0];
        for (size_t i = 1; i < count; i++)
            lowest = ends[i].y > lowest->y ? &ends[i] : lowest;
        floor_y = fmin(lowest->y, floor_y - NAME_ROW);
        if (lowest->x > plot->right - 1)
            svg_line(plot->out, lowest->x, lowest->y, plot->right + 54, floor_y, lowest->colour,
                     0.7);
        svg_text(plot->out, plot->right + 60, floor_y + 6, "start", lowest->colour, lowest->text);
        *lowest = ends[count - 1];
    }
}

/* Leaves the chart open, for the caller to add to and end. */
static void write_lines(struct plot plot, const char *caption, const char *x_name)
{
    struct line_end ends[MAX_CONTENDERS];
    size_t count = 0;
    plot.left = 110;
    plot.right = 640;
    plot.top = 90;
    plot.bottom = 460;
    svg_begin(plot.out, CHART_WIDTH, CHART_HEIGHT, caption);
    fit_scales(&plot, INFINITY);
    write_axes(&plot, 5);
    svg_text(plot.out, (plot.left + plot.right) / 2, plot.bottom + 54, "middle", "#333", x_name);
    /* Backwards, so that select's short line is not hidden under poll's. */
    for (size_t i = plot.study->contender_count; i-- > 0;) {
        struct line_end end;
        if (!write_line(&plot, i, &end))
            continue;
        ends[count] = end;
        text_set(ends[count++].text, SENTENCE_SIZE, "%s: %s", plot.study->contenders[i].name,
                 end.text);
    }
    write_names(&plot, ends, count);
}

void report_write_idle_chart(FILE *out, const struct report *report)
{
    write_lines((struct plot){out, report->study, SERIES_IDLE, .metric = METRIC_CPU},
                "Server CPU per echo, as idle connections are added (lower is better)",
                "idle connections");
    svg_end(out);
}

/* The chart is often shown without its report, so it says itself how many CPUs there were. */
static void write_loops_chart(FILE *out, const struct report *report, enum series_kind series,
                              const char *caption)
{
    write_lines((struct plot){out, report->study, series, .metric = METRIC_RATE}, caption,
                "worker loops (in stage 07, the pool's threads)");
    svg_text(out, 8, 52, "start", "#333", report->placement);
    svg_text(out, 8, CHART_HEIGHT - 12, "start", "#333",
             "At a hollow dot the generator was the limit, so the server can do more.");
    svg_end(out);
}

void report_write_echo_loops_chart(FILE *out, const struct report *report)
{
    write_loops_chart(out, report, SERIES_ECHO_LOOPS,
                      "Echoes a second, as loops are added (higher is better)");
}

void report_write_mqtt_loops_chart(FILE *out, const struct report *report)
{
    write_loops_chart(out, report, SERIES_MQTT_LOOPS,
                      "MQTT deliveries a second, as loops are added (higher is better)");
}

static bool has_idle_figure(const struct study *study, size_t column)
{
    for (size_t row = 0; row < study->scenario_count; row++) {
        if (study->scenarios[row].series == SERIES_IDLE)
            return !isnan(cell_median(&study->cells[row][column], METRIC_CPU));
    }
    return false;
}

static void write_panel(struct plot plot, size_t column, int place)
{
    int rows_above = place / PANEL_COLUMNS;
    plot.left = 85 + PANEL_WIDTH * (place % PANEL_COLUMNS);
    plot.right = plot.left + PANEL_WIDTH - 125;
    plot.top = PANELS_TOP + PANEL_HEIGHT * rows_above + 58;
    plot.bottom = plot.top + PANEL_HEIGHT - 100;
    struct line_end end;
    write_axes(&plot, 2);
    write_line(&plot, column, &end);
    svg_text(plot.out, plot.left, plot.top - 36, "start", end.colour,
             plot.study->contenders[column].name);
    svg_text(plot.out, plot.right, plot.top - 12, "end", "#111", end.text);
}

/* On a scale that holds poll's line, all the flat ones lie on top of each other. So here each has a
 * panel, on one scale that fits the costs with no idle client. A steep line leaves by the top. */
void report_write_idle_close_up(FILE *out, const struct report *report)
{
    const struct study *study = report->study;
    struct plot plot = {out, study, SERIES_IDLE, .metric = METRIC_CPU};
    fit_scales(&plot, 0);
    plot.most_y *= 1.2;
    int count = 0;
    for (size_t i = 0; i < study->contender_count; i++)
        count += has_idle_figure(study, i) ? 1 : 0;
    int rows = (count + PANEL_COLUMNS - 1) / PANEL_COLUMNS;
    svg_begin(out, CHART_WIDTH, PANELS_TOP + rows * PANEL_HEIGHT,
              "Close up: CPU per echo against idle connections, and where each line ends");
    int place = 0;
    for (size_t i = 0; i < study->contender_count; i++) {
        if (has_idle_figure(study, i))
            write_panel(plot, i, place++);
    }
    svg_end(out);
}

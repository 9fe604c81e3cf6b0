#include "dashboard/routes.h"

#include "base/text_file.h"
#include "dashboard/report.h"

/* The files in page/, which the Makefile turns into objects. */
extern const struct span page_index_html, page_style_css, page_icon_svg;
extern const struct span page_main_js, page_charts_js, page_lists_js, page_columns_js,
    page_details_js, page_show_js;

static const struct {
    const char *path;
    const char *type;
    const struct span *content;
} files[] = {
    {"/", "text/html; charset=utf-8", &page_index_html},
    {"/style.css", "text/css", &page_style_css},
    {"/icon.svg", "image/svg+xml", &page_icon_svg},
    {"/main.js", "text/javascript", &page_main_js},
    {"/charts.js", "text/javascript", &page_charts_js},
    {"/lists.js", "text/javascript", &page_lists_js},
    {"/columns.js", "text/javascript", &page_columns_js},
    {"/details.js", "text/javascript", &page_details_js},
    {"/show.js", "text/javascript", &page_show_js},
};

static struct answer answer_with_file(struct span path)
{
    struct answer answer = {.status = STATUS_OK};
    for (size_t i = 0; i < sizeof files / sizeof files[0]; i++) {
        if (text_is(path, files[i].path)) {
            answer.type = files[i].type;
            text_append(&answer.body, *files[i].content);
            return answer;
        }
    }
    answer = (struct answer){.status = STATUS_NOT_FOUND, .type = TYPE_TEXT};
    text_printf(&answer.body, "there is no such page; try /, /api/status, /metrics or /healthz\n");
    return answer;
}

/* Only a loop that has stopped turning makes the broker unhealthy. A store that fails ends the
 * process anyway, and a restart would not help a bridge whose remote broker is down. */
static struct answer answer_with_health(const struct history *history)
{
    struct answer answer = {.status = STATUS_OK, .type = TYPE_TEXT};
    for (size_t i = 0; i < history->loop_count; i++) {
        if (watched_loop_is_stuck(&history->loops[i])) {
            answer.status = STATUS_UNAVAILABLE;
            text_printf(&answer.body, "%s is stuck\n", history->loops[i].name);
        }
    }
    if (answer.status == STATUS_OK)
        text_printf(&answer.body, "ok\n");
    return answer;
}

struct answer routes_answer(const struct dashboard *dashboard, struct span path)
{
    struct answer answer = {.status = STATUS_OK};
    if (text_is(path, "/api/status")) {
        answer.type = TYPE_JSON;
        report_status(dashboard, &answer.body);
    } else if (text_is(path, "/metrics")) {
        answer.type = "text/plain; version=0.0.4; charset=utf-8";
        report_metrics(dashboard, &answer.body);
    } else if (text_is(path, "/healthz")) {
        answer = answer_with_health(&dashboard->history);
    } else {
        answer = answer_with_file(path);
    }
    return answer;
}

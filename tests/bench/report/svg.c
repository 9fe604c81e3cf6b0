/* The shapes that the charts are made of. See svg.h. */
#include "report/svg.h"

#include "report/report.h"

#include <string.h>

const char *svg_colour(const struct contender *contender)
{
    static const char *const colours[STAGE_COUNT + 1] = {"#6b7280", "#8c564b", "#d97706", "#dc2626",
                                                         "#2563eb", "#0891b2", "#7c3aed", "#c026d3",
                                                         "#4d7c0f", "#047857"};
    return colours[contender->stage];
}

void report_write_escaped(FILE *out, const char *text)
{
    for (; *text != '\0'; text++) {
        if (strchr("<>&\"'", *text) != NULL)
            fprintf(out, "&#%d;", *text);
        else
            fputc((unsigned char)*text < ' ' ? ' ' : *text, out);
    }
}

void svg_text(FILE *out, double x, double y, const char *anchor, const char *colour,
              const char *text)
{
    fprintf(out, "<text x=\"%.0f\" y=\"%.0f\" text-anchor=\"%s\" fill=\"%s\">", x, y, anchor,
            colour);
    report_write_escaped(out, text);
    fputs("</text>\n", out);
}

void svg_line(FILE *out, double x1, double y1, double x2, double y2, const char *colour,
              double width)
{
    fprintf(out, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\" stroke-width=\"%g\"/>\n", x1, y1,
            x2, y2, colour, width);
}

void svg_begin(FILE *out, int width, int height, const char *caption)
{
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" role=\"img\" "
            "font-family=\"system-ui, sans-serif\" font-size=\"18\">\n<title>%s</title>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
            "<text x=\"8\" y=\"24\" font-size=\"21\" font-weight=\"600\" fill=\"#111\">%s</text>\n",
            width, height, caption, caption);
}

void svg_dot(FILE *out, double x, double y, const char *colour, bool hollow)
{
    fprintf(
        out,
        "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"5\" fill=\"%s\" stroke=\"%s\" stroke-width=\"2\"/>\n",
        x, y, hollow ? "#fff" : colour, colour);
}

void svg_end(FILE *out)
{
    fputs("</svg>\n", out);
}

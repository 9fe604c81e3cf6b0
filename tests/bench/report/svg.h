/* What the charts share. They are SVG that carries its own colours and uses the reader's fonts, so
 * they need nothing from a page or a network. */
#ifndef SVG_H
#define SVG_H

#include "run/server.h"

/* `caption` is our own text, and is not escaped. */
void svg_begin(FILE *out, int width, int height, const char *caption);
void svg_end(FILE *out);

/* `anchor` says which part of the text is at x: "start", "middle" or "end". */
void svg_text(FILE *out, double x, double y, const char *anchor, const char *colour,
              const char *text);
void svg_line(FILE *out, double x1, double y1, double x2, double y2, const char *colour,
              double width);
void svg_dot(FILE *out, double x, double y, const char *colour, bool hollow);

/* A stage has the same colour in every chart. */
const char *svg_colour(const struct contender *contender);

#endif

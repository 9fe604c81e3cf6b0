/* The answer for each path that needs no scan. The dashboard's loop only. */
#ifndef DASHBOARD_ROUTES_H
#define DASHBOARD_ROUTES_H

#include "dashboard/internal.h"

#define TYPE_JSON "application/json"
#define TYPE_TEXT "text/plain; charset=utf-8"

struct answer {
    enum status status;
    const char *type;
    struct text body; /* for the caller to free */
};

struct answer routes_answer(const struct dashboard *dashboard, struct span path);

#endif

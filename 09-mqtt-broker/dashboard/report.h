/* The metrics, written out. No client's text appears in either form. The dashboard's loop only. */
#ifndef DASHBOARD_REPORT_H
#define DASHBOARD_REPORT_H

#include "base/text.h"
#include "dashboard/internal.h"

/* JSON, with the history. */
void report_status(const struct dashboard *dashboard, struct text *json);

/* Prometheus's text format, version 0.0.4. */
void report_metrics(const struct dashboard *dashboard, struct text *out);

#endif

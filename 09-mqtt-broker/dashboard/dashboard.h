/* The read-only web page, its JSON, /metrics and /healthz (notes/dashboard.md).
 *
 * It has a loop of its own, "http", which accepts and serves its connections. So it still answers
 * when a worker is stuck, and its work does not show up in the workers' metrics.
 *
 *     http_connection  one connection: a request (request.c), an answer (routes.c), and the close
 *     report           counters that any thread may read (metrics.c), and their last minutes
 * (history.c) scan             carries a query from worker to worker, which fill a page of rows
 *                      (listings.c, selection.c) in short slices
 *
 * The broker does not know that it is being watched. */
#ifndef DASHBOARD_DASHBOARD_H
#define DASHBOARD_DASHBOARD_H

#include "include/bridge_status.h"
#include "include/broker.h"

struct dashboard;

/* Main thread. *dashboard is NULL without --http-port. Returns 0, or logs and
 * returns a negative errno. */
int dashboard_start(struct dashboard **dashboard, struct broker *broker, struct bridge_watch bridge,
                    const struct event_loop_group *boss);

/* For its listener: the group that is both boss and worker (NULL for NULL), and what sets up each
 * channel. */
struct event_loop_group *dashboard_loops(const struct dashboard *dashboard);
void dashboard_initialize_channel(struct channel *channel, void *dashboard);

/* Main thread, before anything that it watches is stopped. Frees it. Takes NULL. */
void dashboard_stop(struct dashboard *dashboard);

#endif

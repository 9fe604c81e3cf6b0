/* Gathers one page of a list. Only a session's owner loop may look at it, so the question travels:
 *
 *     http --> worker-1 --> worker-2 --> ... --> http
 *               |    ^       |    ^
 *               +----+       +----+     a short slice in each turn, until its part is done
 *
 * A scan is a task, and belongs to the loop that it was last posted to. One is out at a time, so
 * however many people are watching, a worker's turn grows by one slice at most. */
#ifndef DASHBOARD_SCAN_H
#define DASHBOARD_SCAN_H

#include "dashboard/listings.h"
#include "include/broker.h"
#include "reactor/list.h"

struct scan;

struct scanner {
    struct broker *broker;
    struct event_loop *loop; /* the dashboard's */
    struct list waiting;
    struct scan *out;
    bool is_stopped;
};

/* The selection is on loan, and the scan is over. */
typedef void scan_callback(const struct selection *selection, void *context);

/* Main thread. */
void scanner_init(struct scanner *scanner, struct broker *broker, struct event_loop *loop);

/* Main thread. Sends out no more, and returns once no worker will touch the dashboard's loop. */
void scanner_stop(struct scanner *scanner);

/* On the dashboard's loop. Calls `done` in a later turn, unless it is cancelled first. */
struct scan *scan_start(struct scanner *scanner, const struct listing *listing,
                        const struct query *query, scan_callback *done, void *context);
void scan_cancel(struct scan *scan);

#endif

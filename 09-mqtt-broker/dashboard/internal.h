/* What the dashboard's files share. Only its loop touches this once it has started. */
#ifndef DASHBOARD_INTERNAL_H
#define DASHBOARD_INTERNAL_H

#include "dashboard/dashboard.h"
#include "dashboard/history.h"
#include "dashboard/request.h"
#include "dashboard/scan.h"

struct dashboard {
    struct event_loop_group *loops;
    const struct broker *broker;
    struct bridge_watch bridge;
    struct gate gate;
    struct history history;
    struct scanner scanner;
    size_t unsent_bytes;     /* of the answers that sockets did not take at once */
    uint64_t quiet_until_ms; /* about turning connections away */
};

#endif

#include "dashboard/internal.h"

#include "reactor/log.h"
#include "reactor/memory.h"

#include <stdlib.h>

static void start_on_loop(void *context)
{
    struct dashboard *dashboard = context;
    history_start(&dashboard->history);
}

int dashboard_start(struct dashboard **dashboard, struct broker *broker, struct bridge_watch bridge,
                    const struct event_loop_group *boss)
{
    const struct event_loop_group_options options = {.name = "http",
                                                     .unnumbered = true,
                                                     .loops = 1,
                                                     .trigger = broker_settings(broker)->trigger};
    struct event_loop_group *loops;
    *dashboard = NULL;
    if (broker_settings(broker)->http_port == PORT_OFF)
        return 0;
    const int result = event_loop_group_start(&loops, &options);
    if (result < 0) {
        reactor_log("cannot start the dashboard's loop: %s", strerror(-result));
        return result;
    }

    struct event_loop *loop = event_loop_group_at(loops, 0);
    struct dashboard *started = reactor_alloc(sizeof *started);
    *started = (struct dashboard){.loops = loops, .broker = broker, .bridge = bridge};
    gate_init(&started->gate, broker_settings(broker));
    history_init(&started->history, broker, event_loop_group_at(boss, 0), loop);
    scanner_init(&started->scanner, broker, loop);
    event_loop_call(loop, start_on_loop, started);
    *dashboard = started;
    return 0;
}

struct event_loop_group *dashboard_loops(const struct dashboard *dashboard)
{
    return dashboard != NULL ? dashboard->loops : NULL;
}

void dashboard_stop(struct dashboard *dashboard)
{
    if (dashboard == NULL)
        return;
    scanner_stop(&dashboard->scanner);
    event_loop_group_shutdown(dashboard->loops, 0);
    history_free(&dashboard->history);
    free(dashboard);
}

/* Stage 09: an MQTT broker on stage 08's reactor. The main thread starts everything, sleeps until a
 * signal comes, and stops everything. README.md follows one message through the rest. */
#include "access/access.h"
#include "app/listeners.h"
#include "app/process.h"
#include "app/settings.h"
#include "base/time_units.h"
#include "bridge/bridge.h"
#include "dashboard/dashboard.h"
#include "reactor/log.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static void must(int result, const char *action)
{
    if (result < 0) {
        reactor_log("cannot %s: %s", action, strerror(-result));
        exit(EXIT_FAILURE);
    }
}

static int check_access_files(const struct settings *settings)
{
    struct access *access;
    const int result = access_load(&access, settings->password_file, settings->acl_file);
    if (result == 0) {
        access_release(access);
        puts("the configuration is valid");
    }
    return result;
}

static void start_loops(struct listeners *listeners, const struct settings *settings)
{
    const struct event_loop_group_options boss = {
        .name = "boss", .unnumbered = true, .loops = 1, .trigger = settings->trigger};
    const struct event_loop_group_options workers = {
        .name = "worker", .loops = (unsigned)settings->threads, .trigger = settings->trigger};
    must(event_loop_group_start(&listeners->boss, &boss), "start the boss loop");
    must(event_loop_group_start(&listeners->workers, &workers), "start the worker loops");
}

static void reload_access_files(struct broker *broker, const struct settings *settings)
{
    struct access *access;
    if (access_load(&access, settings->password_file, settings->acl_file) < 0) {
        reactor_log("reload failed: the old access rules stay in force");
        return;
    }
    broker_replace_access(broker, access);
    reactor_log("reloaded the access rules");
}

static int serve(const struct settings *settings)
{
    struct broker_options options = {
        .settings = settings, .access_hooks = &access_file_hooks, .internal_prefix = BRIDGE_PREFIX};
    int result = access_load(&options.access, settings->password_file, settings->acl_file);
    if (result < 0)
        return result;

    struct listeners listeners = {0};
    struct broker *broker;
    struct bridge *bridge = NULL;
    struct dashboard *dashboard = NULL;
    start_loops(&listeners, settings);
    options.loops = listeners.workers;
    result = broker_start(&broker, &options);
    if (result == 0)
        result = bridge_start(&bridge, broker);
    if (result == 0)
        result = dashboard_start(&dashboard, broker, bridge_watch(bridge), listeners.boss);
    if (result == 0)
        result = listeners_open(&listeners, broker, dashboard);
    if (result == 0 && settings->mode == MODE_MQTT && settings->data_dir == NULL)
        reactor_log("no --data-dir: sessions and messages are kept in memory only");

    while (result == 0 && process_wait_for_signal() == SIGHUP)
        reload_access_files(broker, settings);

    dashboard_stop(dashboard);
    event_loop_group_shutdown(listeners.boss, 0);
    const int stop_result = broker_stop(broker);
    event_loop_group_shutdown(listeners.workers, settings->shutdown_seconds * MS_PER_SECOND);
    bridge_free(bridge);
    broker_free(broker);
    return result < 0 ? result : stop_result;
}

int main(int argc, char **argv)
{
    struct settings settings;
    settings_read(&settings, argc, argv);
    reactor_tracing = settings.trace;
    must(process_prepare(), "prepare the process");
    const int result = settings.check_config ? check_access_files(&settings) : serve(&settings);
    settings_free(&settings);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

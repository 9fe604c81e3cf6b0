/* Starts and stops one broker: the loops, the core, the bridge, the dashboard and the listeners.
 * The program's own thread runs this, and the other files call that one the main thread. */
#include "app/instance.h"

#include "access/access_hooks.h"
#include "access/add_user.h"
#include "admin/admin_command.h"
#include "app/check_config.h"
#include "app/heap.h"
#include "app/process.h"
#include "app/settings.h"
#include "base/hash.h"
#include "base/text_file.h"
#include "base/time_units.h"
#include "codec/topic.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#include <stdatomic.h>
#include <stdlib.h>

/* ---- The struct */

/* The copy ends with NULL. */
static char **copy_strings(const char *const *strings, size_t count)
{
    char **copy = reactor_alloc_zeroed((count + 1) * sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = text_copy(span_of(strings[i]));
    return copy;
}

static void free_strings(char **strings)
{
    for (char **string = strings; *string != NULL; string++)
        free(*string);
    free(strings);
}

static struct ninemq *new_instance(int argc, char *const *argv, const struct ninemq_hooks *hooks)
{
    struct ninemq *broker = reactor_alloc_zeroed(sizeof *broker);
    broker->argc = argc;
    broker->argv = copy_strings((const char *const *)argv, (size_t)argc);
    broker->has_hooks = hooks != NULL;
    if (hooks != NULL)
        broker->hooks = *hooks;
    const char *const *filters = broker->hooks.message_filters;
    size_t count = 0;
    while (filters != NULL && filters[count] != NULL)
        count++;
    broker->hooks.message_filters = (const char *const *)copy_strings(filters, count);
    calls_init(&broker->calls);
    return broker;
}

static void free_contents(struct ninemq *broker)
{
    listeners_free(&broker->listeners);
    settings_free(&broker->settings);
    free_strings((char **)broker->hooks.message_filters);
    free_strings(broker->argv);
}

void ninemq_free(struct ninemq *broker)
{
    if (broker == NULL)
        return;
    free_contents(broker);
    free(broker);
}

/* A start can fail after a hook has run, for a will in the data folder. The program may then hold a
 * ticket that names this broker, and has no ninemq_free by which to tell us that it is done with
 * it. So the bare struct lasts as long as the process, and refuses all calls and answers. */
static void abandon(struct ninemq *broker)
{
    static struct ninemq *_Atomic latest;
    free_contents(broker);
    broker->abandoned_before = atomic_exchange(&latest, broker);
}

/* ---- Start */

static int seed_result;

static void draw_seed(void)
{
    seed_result = hash_seed();
}

/* Logs a failure of a call that returns 0 or a negative errno, and passes the result on. */
static int check(int result, const char *action)
{
    if (result < 0)
        reactor_log("cannot %s: %s", action, strerror(-result));
    return result;
}

/* Only once in a process. With a new seed, a broker that is running could not find its sessions. */
static int seed_hash(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, draw_seed);
    return check(seed_result, "get random bytes");
}

/* A message hook that is never called would let every message through unseen. */
static bool check_filters(const struct ninemq_hooks *hooks)
{
    if (hooks->message != NULL && hooks->message_filters[0] == NULL) {
        reactor_log("the message hook has no topics; set message_filters, for instance to \"#\"");
        return false;
    }
    for (const char *const *filter = hooks->message_filters; *filter != NULL; filter++) {
        const char *fault = topic_check_filter(span_of(*filter));
        if (fault != NULL) {
            reactor_log("\"%s\" in message_filters is not a filter: %s", *filter, fault);
            return false;
        }
    }
    return true;
}

static int start_loops(struct listeners *listeners, const struct settings *settings)
{
    const struct event_loop_group_options boss = {
        .name = "boss", .unnumbered = true, .loops = 1, .trigger = settings->trigger};
    const struct event_loop_group_options workers = {
        .name = "worker", .loops = (size_t)settings->threads, .trigger = settings->trigger};
    int result = check(event_loop_group_start(&listeners->boss, &boss), "start the boss loop");
    if (result < 0)
        return result;
    result = check(event_loop_group_start(&listeners->workers, &workers), "start the worker loops");
    if (result < 0)
        event_loop_group_shutdown(listeners->boss, 0);
    return result;
}

static void store_failed(struct ninemq *broker)
{
    if (broker->hooks.failed != NULL)
        broker->hooks.failed(broker->hooks.context);
    process_stop_serving(broker);
}

/* The loops are running. Whatever this returns, ninemq_stop must follow. */
static int start_parts(struct ninemq *broker, struct access *access)
{
    const struct settings *settings = &broker->settings;
    const struct broker_options options = {
        .settings = settings,
        .loops = broker->listeners.workers,
        .handle = broker,
        .hooks = broker->hooks,
        .rules = access_hooks_for(access, settings->allow_anonymous),
        .internal_prefix = BRIDGE_PREFIX,
        .store_failed = store_failed,
    };
    listeners_note_access(&broker->listeners, settings, &broker->hooks);
    int result = broker_start(&broker->core, &options);
    if (result == 0)
        result = bridge_start(&broker->bridge, broker->core);
    if (result == 0)
        result = dashboard_start(&broker->dashboard, broker->core, bridge_watch(broker->bridge),
                                 broker->listeners.boss);
    if (result == 0)
        result = admin_start(&broker->admin, broker->core);
    calls_open(&broker->calls, broker->core);
    if (result == 0)
        result = listeners_open(&broker->listeners, broker->core, broker->dashboard);
    return result;
}

/* Sets *started if the broker is running afterwards. */
static int start_serving(struct ninemq **started, struct ninemq *broker)
{
    const struct settings *settings = &broker->settings;
    struct access *access;
    if (access_load(&access, settings->password_file, settings->acl_file) < 0)
        return EXIT_BAD_SETTINGS;
    reactor_log_set_level(settings->log_level);
    if (settings->trace)
        reactor_tracing = true;
    if (process_is_prepared()) /* a program with hooks has memory of its own, which is not waste */
        heap_start_watching(settings, !broker->has_hooks);
    if (start_loops(&broker->listeners, settings) < 0) {
        access_release(access);
        return EXIT_FAILURE;
    }
    *started = broker; /* hooks can run from here on, for wills in the data folder */
    if (start_parts(broker, access) < 0) {
        ninemq_stop(broker);
        *started = NULL;
        return EXIT_FAILURE;
    }
    reactor_log_at(REACTOR_LOG_INFO, "ninemq %s has started", BROKER_VERSION);
    settings_log_surprises(settings, &broker->hooks);
    if (settings->mode == MODE_MQTT && settings->data_dir == NULL)
        reactor_log_at(REACTOR_LOG_WARNING,
                       "no --data-dir: sessions and messages are kept in memory only");
    return EXIT_SUCCESS;
}

/* Does what the flags ask for. Most often that is to serve. */
static int run_command(struct ninemq **started, struct ninemq *broker)
{
    struct settings *settings = &broker->settings;
    const int result = settings_parse(settings, broker->argc, broker->argv, &broker->hooks);
    if (result == SETTINGS_ANSWERED)
        return EXIT_SUCCESS;
    if (seed_hash() < 0)
        return EXIT_FAILURE;
    if (settings->add_user != NULL || settings->check_config || admin_command_count(settings) > 0)
        process_allow_interrupts();
    if (result == 0 && settings->add_user != NULL)
        return add_user(settings->password_file, settings->add_user) < 0 ? EXIT_BAD_SETTINGS
                                                                         : EXIT_SUCCESS;
    if (result == 0 && admin_command_count(settings) > 0 && !settings->check_config)
        return admin_command_run(settings) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
    if (settings->check_config)
        return check_config(settings, &broker->hooks, result == 0) ? EXIT_SUCCESS
                                                                   : EXIT_BAD_SETTINGS;
    if (result < 0 || !check_filters(&broker->hooks))
        return EXIT_BAD_SETTINGS;
    return start_serving(started, broker);
}

int ninemq_start(struct ninemq **broker, int argc, char *const *argv,
                 const struct ninemq_hooks *hooks)
{
    *broker = NULL;
    struct ninemq *made = new_instance(argc, argv, hooks);
    const int status = run_command(broker, made);
    if (*broker == NULL && made->has_hooks && made->calls.phase == CALLS_CLOSED)
        abandon(made);
    else if (*broker == NULL)
        ninemq_free(made);
    return status;
}

const char *ninemq_listener(const struct ninemq *broker, size_t index)
{
    return index < broker->listeners.count ? broker->listeners.items[index].address : NULL;
}

/* ---- Stop */

int ninemq_stop(struct ninemq *broker)
{
    calls_refuse_new(&broker->calls);
    admin_stop(broker->admin);
    dashboard_stop(broker->dashboard);
    event_loop_group_shutdown(broker->listeners.boss, 0);
    const int result = broker_stop(broker->core);
    calls_refuse_answers(&broker->calls);
    event_loop_group_shutdown(broker->listeners.workers,
                              broker->settings.shutdown_seconds * MS_PER_SECOND);
    bridge_free(broker->bridge);
    broker_free(broker->core);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

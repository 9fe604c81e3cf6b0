#include "core/shard/broker.h"

#include "access/access.h"
#include "base/hash.h"
#include "base/wall_clock.h"
#include "core/access_reload.h"
#include "core/client/connection.h"
#include "core/restore.h"
#include "core/session/session.h"
#include "reactor/log.h"
#include "reactor/memory.h"
#include "store/image.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_WAITING_LOGINS = 16384,
};

struct worker *broker_home(const struct broker *broker, struct span name)
{
    /* The high half, because the home's own table picks a bucket by the low one. */
    return &broker->workers[(hash_bytes(0, name) >> 32) % broker->worker_count];
}

uint64_t broker_new_id(struct broker *broker)
{
    return ++broker->last_id;
}

uint64_t broker_total(const struct broker *broker, enum counter counter)
{
    uint64_t total = 0;
    for (size_t i = 0; i < broker->worker_count; i++)
        total += counters_get(&broker->workers[i].counters, counter);
    return total;
}

void broker_wake_workers(struct broker *broker)
{
    for (size_t i = 0; i < broker->worker_count; i++)
        worker_wake(&broker->workers[i]);
}

void broker_on_each_worker(struct broker *broker, void (*function)(void *worker))
{
    for (size_t i = 0; i < broker->worker_count; i++)
        event_loop_call(broker->workers[i].loop, function, &broker->workers[i]);
}

static void store_progressed(void *context)
{
    broker_wake_workers(context);
}

static void store_failed(void *context)
{
    (void)context;
    if (kill(getpid(), SIGTERM) < 0)
        abort();
}

static void take_store(void *context)
{
    struct worker *worker = context;
    worker->store = worker->broker->store;
}

static int open_store(struct broker *broker)
{
    const struct settings *settings = broker->settings;
    if (settings->data_dir == NULL)
        return 0;
    const struct store_options options = {
        .directory = settings->data_dir,
        .sync = settings->sync,
        .interval_ms = (uint32_t)settings->sync_interval_ms,
        .salvage = settings->salvage,
        .progressed = store_progressed,
        .failed = store_failed,
        .context = broker,
    };
    struct store *store;
    struct store_image *image;
    const int result = store_open(&store, &image, &options);
    if (result < 0)
        return result;
    broker->store = store;
    broker_on_each_worker(broker, take_store);
    restore_broker(broker, image);
    store_image_free(image);
    return 0;
}

static int start_password_pool(struct broker *broker)
{
    if (broker->settings->password_file == NULL)
        return 0;
    const int result =
        business_pool_start(&broker->password_pool, broker->worker_count, MAX_WAITING_LOGINS);
    if (result < 0)
        reactor_log("cannot start the password threads: %s", strerror(-result));
    return result;
}

int broker_start(struct broker *broker, const struct settings *settings,
                 struct event_loop_group *loops)
{
    *broker = (struct broker){
        .settings = settings,
        .worker_count = event_loop_group_size(loops),
        .started_at = wall_clock_ms(),
    };
    retained_init(&broker->retained);
    full_groups_init(&broker->full_groups);
    broker->workers = reactor_alloc(broker->worker_count * sizeof(struct worker));
    for (size_t i = 0; i < broker->worker_count; i++)
        worker_init(&broker->workers[i], broker, event_loop_group_at(loops, i));

    int result = rules_load(broker);
    if (result == 0)
        result = start_password_pool(broker);
    if (result == 0)
        result = open_store(broker);
    if (result == 0 && settings->mode == MODE_MQTT)
        sys_start(broker);
    return result;
}

static void stop_publishing(void *context)
{
    struct worker *worker = context;
    worker->stopping = true;
    sessions_for_each_connection(worker, connection_stop_input);
}

static void disconnect_clients(void *context)
{
    sessions_for_each_connection(context, connection_shut_down);
}

struct settling {
    struct worker *worker;
    bool is_settled;
};

static void check_settled(void *context)
{
    struct settling *settling = context;
    settling->is_settled = list_is_empty(&settling->worker->commits);
}

/* The last publishes, wills among them, are a turn or two away from reaching the log. */
static void wait_for_commits(struct broker *broker)
{
    for (size_t i = 0; i < broker->worker_count; i++) {
        for (struct settling settling = {&broker->workers[i], false}; !settling.is_settled;)
            event_loop_call(settling.worker->loop, check_settled, &settling);
    }
}

static void let_go_of_store(void *context)
{
    struct worker *worker = context;
    worker->store = NULL;
}

/* With the store out of reach, ending a session frees its memory and leaves its record alone. */
static void forget_everything(void *context)
{
    sessions_end_all(context);
    delayed_clear(context);
}

/* Every publish is routed before any client is closed: a full queue that has lost its connection
 * would drop what it was holding back. */
int broker_stop(struct broker *broker)
{
    broker->stopping = true;
    if (broker->password_pool != NULL)
        business_pool_stop(broker->password_pool);
    broker_on_each_worker(broker, stop_publishing);
    wait_for_commits(broker);
    broker_on_each_worker(broker, disconnect_clients);
    wait_for_commits(broker);
    broker_on_each_worker(broker, let_go_of_store);
    broker_on_each_worker(broker, forget_everything);
    return broker->store != NULL ? store_close(broker->store) : 0;
}

void broker_free(struct broker *broker)
{
    if (broker->password_pool != NULL)
        business_pool_free(broker->password_pool);
    for (size_t i = 0; i < broker->worker_count; i++)
        worker_free(&broker->workers[i]);
    free(broker->workers);
    if (broker->access != NULL)
        access_release(broker->access);
    retained_free(&broker->retained);
}

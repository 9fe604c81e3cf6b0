/* Starts and stops the core, from the main thread. */
#include "core/protocol/closing.h"
#include "core/restore.h"
#include "core/routing/delayed.h"
#include "core/routing/mailbox.h"
#include "core/routing/sys_counters.h"
#include "core/session/session_lifecycle.h"
#include "core/shard/broker.h"
#include "reactor/business_pool.h"
#include "reactor/log.h"

enum {
    MAX_WAITING_LOGINS = 16384,
};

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

static int open_data_folder(struct broker *broker)
{
    struct store_image *image;
    const int result = persist_open(broker, &image);
    if (result == 0 && image != NULL) {
        restore_broker(broker, image);
        persist_free_image(image);
    }
    return result;
}

int broker_start(struct broker **started, const struct broker_options *options)
{
    struct broker *broker = *started = broker_new(options);
    for (size_t i = 0; i < broker->worker_count; i++) {
        mailboxes_init(&broker->workers[i]);
        delayed_init(&broker->workers[i]);
    }
    broker_replace_access(broker, options->access);
    int result = start_password_pool(broker);
    if (result == 0)
        result = open_data_folder(broker);
    if (result == 0 && broker->settings->mode == MODE_MQTT)
        sys_counters_start(broker);
    return result;
}

static void stop_input(struct session *session, void *context)
{
    (void)context;
    if (session->connection != NULL)
        connection_stop_input(session->connection);
}

static void stop_publishing(struct worker *worker)
{
    worker_stop(worker);
    sessions_visit(worker, 0, SIZE_MAX, stop_input, NULL);
}

static void shut_down(struct session *session, void *context)
{
    (void)context;
    if (session->connection != NULL)
        connection_shut_down(session->connection);
}

static void disconnect_clients(struct worker *worker)
{
    sessions_visit(worker, 0, SIZE_MAX, shut_down, NULL);
}

static void check_commits(struct worker *worker, void *context)
{
    bool *all_finished = context;
    *all_finished &= commits_are_finished(worker);
}

/* A publish that has gone to other loops needs a turn or two before it reaches the log. */
static void wait_for_commits(struct broker *broker)
{
    for (bool all_finished = false; !all_finished;) {
        all_finished = true;
        broker_on_each_worker_with(broker, check_commits, &all_finished);
    }
}

static void forget_everything(struct worker *worker)
{
    sessions_end_all(worker);
    delayed_clear(worker);
}

/* The order matters twice. Every publish is routed before any client is closed, because a full
 * queue takes more only while its client is connected. And the loops lose the store before they end
 * their sessions, so that ending them frees the memory but leaves the records. */
int broker_stop(struct broker *broker)
{
    broker->stopping = true;
    if (broker->password_pool != NULL)
        business_pool_stop(broker->password_pool);
    broker_on_each_worker(broker, stop_publishing);
    wait_for_commits(broker);
    broker_on_each_worker(broker, disconnect_clients);
    wait_for_commits(broker); /* for the wills */
    persist_detach(broker);
    broker_on_each_worker(broker, forget_everything);
    return persist_close(broker);
}

void broker_free(struct broker *broker)
{
    if (broker->password_pool != NULL)
        business_pool_free(broker->password_pool);
    for (size_t i = 0; i < broker->worker_count; i++) {
        mailboxes_free(&broker->workers[i]);
        delayed_free(&broker->workers[i]);
    }
    sys_counters_free(broker);
    broker->access_hooks->release(broker->access);
    broker_delete(broker);
}

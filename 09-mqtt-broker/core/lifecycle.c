/* Starts and stops the core, from the main thread. */
#include "base/account.h"
#include "core/protocol/closing.h"
#include "core/protocol/shedding.h"
#include "core/restore.h"
#include "core/routing/delayed.h"
#include "core/routing/mailbox.h"
#include "core/routing/retained_expiry.h"
#include "core/routing/sys_counters.h"
#include "core/session/queue_expiry.h"
#include "core/session/session_lifecycle.h"
#include "core/shard/broker.h"
#include "core/shard/clock.h"
#include "core/shard/hook_jobs.h"
#include "core/shard/hooks.h"
#include "core/shard/questions.h"
#include "core/shard/sweep.h"

#include <unistd.h>

enum {
    POLL_US = 2000,
};

static void limit_buffers(struct worker *worker)
{
    worker_limit_buffers(worker, worker->broker->worker_count);
}

static void review_expiry(struct worker *worker)
{
    queue_expiry_review(worker);
    retained_expiry_review(worker);
}

static int open_data_folder(struct broker *broker)
{
    struct store_image *image;
    const int result = persist_open(broker, &image);
    broker->started_at = clock_now_ms(); /* not sooner, since the folder may move the clock */
    if (result == 0 && image != NULL) {
        restore_broker(broker, image);
        persist_free_image(image);
        broker_on_each_worker(broker, review_expiry);
    }
    return result;
}

int broker_start(struct broker **started, const struct broker_options *options)
{
    struct broker *broker = *started = broker_new(options);
    for (size_t i = 0; i < broker->worker_count; i++) {
        mailboxes_init(&broker->workers[i]);
        delayed_init(&broker->workers[i]);
        hooks_init(&broker->workers[i]);
        shedding_init(&broker->workers[i]);
        sweeps_init(&broker->workers[i]);
    }
    account_set_limit(broker->settings->limits.memory_bytes);
    broker_on_each_worker(broker, limit_buffers);
    hook_jobs_init(broker);
    broker_replace_access(broker, options->rules);
    const int result = open_data_folder(broker);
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

static void check_questions(struct worker *worker, void *context)
{
    bool *all_answered = context;
    *all_answered &= worker->questions_delaying_shutdown == 0;
}

/* Gives the program time to finish with the messages that have reached us. */
static void wait_for_message_hook(struct broker *broker, uint64_t deadline_ms)
{
    while (broker->hooks.message != NULL && clock_monotonic_ms() < deadline_ms) {
        bool all_answered = true;
        broker_on_each_worker_with(broker, check_questions, &all_answered);
        if (all_answered && hook_jobs_messages_are_done(broker))
            return;
        usleep(POLL_US);
    }
}

static void check_disk(struct worker *worker, void *context)
{
    bool *all_durable = context;
    *all_durable &= persist_is_durable(worker, persist_sync_now(worker));
}

/* Lets the last messages be acknowledged. Without that, their publishers would send them again
 * after the restart, although we have them. */
static void wait_for_disk(struct broker *broker, uint64_t deadline_ms)
{
    while (!broker->store_has_failed && clock_monotonic_ms() < deadline_ms) {
        bool all_durable = true;
        broker_on_each_worker_with(broker, check_disk, &all_durable);
        if (all_durable)
            return;
        usleep(POLL_US);
    }
}

static void forget_everything(struct worker *worker)
{
    sessions_end_all(worker);
    delayed_clear(worker);
    retained_expiry_end(worker);
}

/* The order matters twice. Every publish is routed before any client is closed, because a full
 * queue takes more only while its client is connected. And the loops lose the store before they end
 * their sessions, so that ending them frees the memory but leaves the records. */
int broker_stop(struct broker *broker)
{
    broker->stopping = true;
    hook_jobs_stop_logins(broker);
    const uint64_t deadline =
        clock_monotonic_ms() + broker->settings->shutdown_seconds * MS_PER_SECOND;
    broker_on_each_worker(broker, stop_publishing);
    wait_for_message_hook(broker, deadline);
    wait_for_commits(broker);
    wait_for_disk(broker, deadline);
    broker_on_each_worker(broker, disconnect_clients);
    wait_for_message_hook(broker, deadline); /* this and the next are for the wills */
    wait_for_commits(broker);
    hook_jobs_stop_messages(broker);
    persist_detach(broker);
    broker_on_each_worker(broker, forget_everything);
    return persist_close(broker);
}

void broker_free(struct broker *broker)
{
    hook_jobs_free(broker);
    for (size_t i = 0; i < broker->worker_count; i++) {
        mailboxes_free(&broker->workers[i]);
        delayed_free(&broker->workers[i]);
        shedding_free(&broker->workers[i]);
        questions_free(&broker->workers[i]);
        hooks_free(&broker->workers[i]);
    }
    sys_counters_free(broker);
    broker->rules.release(broker->rules.hooks.context);
    broker_delete(broker);
}

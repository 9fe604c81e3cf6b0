#include "core/shard/hook_jobs.h"

#include "base/account.h"
#include "base/fair_pool.h"
#include "core/shard/authorize.h"
#include "core/shard/broker.h"
#include "core/shard/clock.h"
#include "reactor/log.h"
#include "reactor/memory.h"

enum {
    MAX_WAITING_LOGINS = 16384,
    MAX_WAITING_MESSAGES = 65536, /* only wills and delayed messages can pile up this far */
    DEFAULT_MESSAGE_THREADS = 16,
};

struct hook_job {
    struct fair_job job;
    struct fair_pool *pool;
    struct task done;       /* brings it back to its loop */
    struct table_link link; /* in worker->hook_jobs, by its ticket's number */
    struct worker *worker;
    struct ninemq_ticket ticket;
    void *context;
    void *access; /* the access rules that it keeps alive, or NULL */
    enum ninemq_verdict verdict;
    size_t size;

    ninemq_login_hook *login_work; /* just one of the two is set */
    ninemq_message_hook *message_work;
    union {
        struct ninemq_login login;
        struct ninemq_publication publication;
    };
    uint8_t bytes[]; /* what those point to */
};

/* On a pool thread. */
static void run(struct fair_job *fair_job)
{
    struct hook_job *job = CONTAINER_OF(fair_job, struct hook_job, job);
    job->verdict = job->login_work != NULL ? job->login_work(job->context, &job->login)
                                           : job->message_work(job->context, &job->publication);
    event_loop_post(job->worker->loop, &job->done);
}

static void free_job(struct fair_job *fair_job)
{
    struct hook_job *job = CONTAINER_OF(fair_job, struct hook_job, job);
    table_remove(&job->worker->hook_jobs, &job->link);
    if (job->access != NULL)
        job->worker->rules.release(job->access);
    account_free(job);
}

static void finish(struct task *task)
{
    struct hook_job *job = CONTAINER_OF(task, struct hook_job, done);
    const struct ninemq_ticket ticket = job->ticket;
    const enum ninemq_verdict verdict = job->verdict;
    free_job(&job->job);
    broker_answer(ticket, verdict);
}

static struct hook_job *new_job(struct ninemq_ticket ticket, size_t bytes)
{
    struct worker *worker = worker_of_ticket(ticket);
    worker_assert_owner(worker);
    struct hook_job *job = account_alloc(sizeof *job + bytes);
    *job = (struct hook_job){
        .job = {.run = run, .submitted_ms = clock_monotonic_ms()},
        .done.run = finish,
        .worker = worker,
        .ticket = ticket,
        .size = sizeof *job + bytes,
    };
    table_insert(&worker->hook_jobs, &job->link, ticket.number);
    return job;
}

static enum ninemq_verdict submit(struct hook_job *job, struct fair_pool *pool, struct span key)
{
    job->pool = pool;
    if (fair_pool_submit(pool, key, &job->job) == 0)
        return NINEMQ_LATER;
    free_job(&job->job);
    return NINEMQ_UNAVAILABLE;
}

static size_t size_of(const char *string)
{
    return strlen(string) + 1;
}

static const char *copy_bytes(uint8_t **cursor, const void *bytes, size_t length)
{
    return (const char *)span_copy(cursor, (struct span){bytes, length}).data;
}

static const char *copy_string(uint8_t **cursor, const char *string)
{
    return copy_bytes(cursor, string, size_of(string));
}

/* "ADDR" from "ADDR:PORT". */
static struct span host_of(const char *address)
{
    const char *colon = strrchr(address, ':');
    return colon != NULL ? (struct span){(const uint8_t *)address, (size_t)(colon - address)}
                         : span_of(address);
}

enum ninemq_verdict ninemq_login_on_pool(const struct ninemq_login *login, ninemq_login_hook *work)
{
    const struct ninemq_client *client = &login->client;
    struct hook_job *job =
        new_job(login->ticket, size_of(client->id) + size_of(client->user) +
                                   size_of(client->address) + login->password_length + 1);
    uint8_t *cursor = job->bytes;
    job->login_work = work;
    job->login = *login; /* the listener's name outlives every job */
    job->login.client.id = copy_string(&cursor, client->id);
    job->login.client.user = copy_string(&cursor, client->user);
    job->login.client.address = copy_string(&cursor, client->address);
    job->login.password = copy_bytes(&cursor, login->password, login->password_length + 1);
    job->context = authorize_login_hooks(job->worker)->context;
    job->access = authorize_retain_rules(job->worker); /* a reload may come before the job runs */
    return submit(job, job->worker->broker->login_pool, host_of(client->address));
}

enum ninemq_verdict ninemq_message_on_pool(const struct ninemq_publication *publication,
                                           ninemq_message_hook *work)
{
    /* A will has no publisher that we could hold back or close, so memory is its only limit. */
    if (publication->origin == NINEMQ_FROM_WILL &&
        worker_reserve_memory(worker_of_ticket(publication->ticket)) <= 0)
        return NINEMQ_UNAVAILABLE;
    const struct ninemq_message *message = &publication->message;
    struct hook_job *job =
        new_job(publication->ticket, size_of(publication->client_id) + size_of(publication->user) +
                                         size_of(message->topic) + message->length);
    uint8_t *cursor = job->bytes;
    job->message_work = work;
    job->publication = *publication;
    job->publication.client_id = copy_string(&cursor, publication->client_id);
    job->publication.user = copy_string(&cursor, publication->user);
    job->publication.message.topic = copy_string(&cursor, message->topic);
    job->publication.message.payload = copy_bytes(&cursor, message->payload, message->length);
    const struct broker *broker = job->worker->broker;
    job->context = broker->hooks.context;
    return submit(job, broker->message_pool, span_of(publication->client_id));
}

static struct hook_job *find_job(const struct worker *worker, uint64_t number)
{
    struct table_link *link = table_first(&worker->hook_jobs, number);
    return link != NULL ? CONTAINER_OF(link, struct hook_job, link) : NULL;
}

size_t hook_job_size(const struct worker *worker, uint64_t number)
{
    const struct hook_job *job = find_job(worker, number);
    return job != NULL ? job->size : 0;
}

bool hook_job_withdraw(struct worker *worker, uint64_t number)
{
    struct hook_job *job = find_job(worker, number);
    if (job == NULL || !fair_pool_withdraw(job->pool, &job->job))
        return false;
    free_job(&job->job);
    return true;
}

void hook_jobs_init(struct broker *broker)
{
    const uint32_t threads = broker->hooks.message_threads;
    broker->login_pool = fair_pool_new((struct fair_pool_options){
        .name = "login", .max_threads = broker->worker_count, .max_waiting = MAX_WAITING_LOGINS});
    broker->message_pool = fair_pool_new((struct fair_pool_options){
        .name = "message",
        .max_threads = threads != 0 ? threads : DEFAULT_MESSAGE_THREADS,
        .max_waiting = MAX_WAITING_MESSAGES,
        .keeps_order = true,
    });
}

void hook_jobs_stop_logins(struct broker *broker)
{
    fair_pool_stop(broker->login_pool);
}

void hook_jobs_stop_messages(struct broker *broker)
{
    fair_pool_stop(broker->message_pool);
}

/* The other half is left for wills, which cannot wait. */
bool hook_jobs_are_backed_up(struct broker *broker)
{
    return fair_pool_waiting(broker->message_pool) >= MAX_WAITING_MESSAGES / 2;
}

bool hook_jobs_messages_are_done(struct broker *broker)
{
    return fair_pool_is_idle(broker->message_pool);
}

void hook_jobs_free(struct broker *broker)
{
    fair_pool_free(broker->login_pool, free_job);
    const size_t skipped = fair_pool_free(broker->message_pool, free_job);
    if (skipped > 0)
        reactor_log_at(REACTOR_LOG_WARNING,
                       "the message hook's work on %zu wills and delayed messages was not done "
                       "within --shutdown-seconds",
                       skipped);
    for (size_t i = 0; i < broker->worker_count; i++)
        table_free(&broker->workers[i].hook_jobs);
}

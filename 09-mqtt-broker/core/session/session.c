#include "core/session/session.h"

#include "base/account.h"
#include "base/hash.h"
#include "base/wall_clock.h"
#include "core/client/connection.h"
#include "core/protocol/subscribe.h"
#include "core/session/backpressure.h"
#include "core/session/drops.h"
#include "core/session/member.h"
#include "core/session/will.h"
#include "core/state/received_ids.h"
#include "reactor/memory.h"

struct expiry {
    struct timer timer;
    struct session *session;
};

struct session *session_find(const struct worker *worker, struct span client_id)
{
    struct table_link *link = table_first(&worker->sessions, hash_bytes(0, client_id));
    for (; link != NULL; link = table_next(link)) {
        struct session *session = CONTAINER_OF(link, struct session, link);
        if (span_equals(session_client_id(session), client_id))
            return session;
    }
    return NULL;
}

struct session *session_new(struct worker *worker, struct identity who, uint64_t key,
                            uint32_t expiry_seconds)
{
    struct session *session = account_alloc_zeroed(sizeof *session + who.client_id.length);
    uint8_t *client_id = session->client_id;
    session->client_id_length = (uint16_t)span_copy(&client_id, who.client_id).length;
    account_replace_span(&session->user, who.user);
    session->worker = worker;
    session->key = key;
    session->expiry_seconds = expiry_seconds;
    list_init(&session->subscriptions);
    table_insert(&worker->sessions, &session->link, hash_bytes(0, who.client_id));
    worker_count(worker, COUNT_SESSIONS, 1);
    return session;
}

static void save(const struct session *session, uint64_t offline_since)
{
    if (!worker_stores(session->worker, session->key))
        return;
    const struct store_queue record = {
        .key = session->key,
        .name = session_client_id(session),
        .user = session->user,
        .expiry_seconds = session->expiry_seconds,
        .offline_since = offline_since,
    };
    store_put_queue(session->worker->store, &record);
}

static void cancel_expiry(struct session *session)
{
    if (session->expiry == NULL)
        return;
    event_loop_cancel(session->worker->loop, &session->expiry->timer);
    account_free(session->expiry);
    session->expiry = NULL;
}

static void expire(struct timer *timer)
{
    struct session *session = CONTAINER_OF(timer, struct expiry, timer)->session;
    if (session->worker->stopping)
        return;
    worker_count(session->worker, COUNT_SESSIONS_EXPIRED, 1);
    session_end(session);
}

void session_attach(struct session *session, struct connection *connection)
{
    cancel_expiry(session);
    session->connection = connection;
    outbox_rewind(&session->outbox);
    save(session, 0);
    members_report_room(session);
}

void session_go_offline(struct session *session, uint64_t since)
{
    save(session, since);
    if (session->expiry_seconds == SESSION_NEVER_EXPIRES)
        return;
    session->expiry = account_alloc(sizeof *session->expiry);
    *session->expiry = (struct expiry){.timer = {.run = expire}, .session = session};
    const uint64_t end = since + (uint64_t)session->expiry_seconds * MS_PER_SECOND;
    event_loop_schedule(session->worker->loop, &session->expiry->timer, wall_clock_ms_until(end));
}

void session_detach(struct session *session)
{
    pressure_end(session);
    members_report_room(session);
    members_return_leases(session);
    if (session->expiry_seconds == 0) {
        session_end(session);
        return;
    }
    /* The will first: a crash between the two records must not lose it. */
    will_start(session);
    session_go_offline(session, wall_clock_ms());
}

void session_end(struct session *session)
{
    struct worker *worker = session->worker;
    struct queue *queue = &session->outbox.queue;
    if (worker_stores(worker, session->key))
        endings_add(worker, session_client_id(session),
                    store_end_queue(worker->store, session->key));
    subscribe_remove_all(session);
    will_publish(session);
    cancel_expiry(session);
    drops_end(session);
    worker_count(worker, COUNT_QUEUED, -(int64_t)queue_clear(queue));
    worker_count(worker, COUNT_SESSIONS, -1);
    table_remove(&worker->sessions, &session->link);
    inbound_free(session->inbound_ids);
    account_replace_span(&session->user, (struct span){0});
    account_free(session);
}

size_t sessions_visit(struct worker *worker, size_t cursor, size_t most,
                      void (*visit)(struct session *session, void *context), void *context)
{
    const struct table *table = &worker->sessions;
    for (; most > 0 && cursor < table->bucket_count; most--, cursor++) {
        for (struct table_link *link = table->buckets[cursor], *next; link != NULL; link = next) {
            next = link->next;
            visit(CONTAINER_OF(link, struct session, link), context);
        }
    }
    return cursor < table->bucket_count ? cursor : 0;
}

static void act_if_connected(struct session *session, void *context)
{
    void (*const *action)(struct connection * connection) = context;
    if (session->connection != NULL)
        (*action)(session->connection);
}

void sessions_for_each_connection(struct worker *worker,
                                  void (*action)(struct connection *connection))
{
    sessions_visit(worker, 0, SIZE_MAX, act_if_connected, (void *)&action);
}

static void end_silently(struct session *session, void *context)
{
    (void)context;
    will_cancel(session);
    session_end(session);
}

void sessions_end_all(struct worker *worker)
{
    sessions_visit(worker, 0, SIZE_MAX, end_silently, NULL);
}

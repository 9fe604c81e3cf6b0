#include "core/session/session.h"

#include "base/account.h"
#include "base/hash.h"
#include "core/state/received_ids.h"
#include "reactor/memory.h"

static const struct parts no_parts;

struct session *session_find(const struct worker *worker, struct span client_id)
{
    worker_assert_owner(worker);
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
    struct session *session =
        account_alloc_zeroed(offsetof(struct session, client_id) + who.client_id.length + 1);
    uint8_t *client_id = (uint8_t *)session->client_id;
    session->client_id_length = (uint16_t)span_copy(&client_id, who.client_id).length;
    session->worker = worker;
    session->parts = (struct parts *)&no_parts;
    session->key = key;
    session_set_user(session, who.user);
    session_set_expiry(session, expiry_seconds);
    list_init(&session->subscriptions);
    table_insert(&worker->sessions, &session->link, hash_bytes(0, who.client_id));
    worker_count(worker, COUNT_SESSIONS, 1);
    return session;
}

void session_free(struct session *session)
{
    struct worker *worker = session->worker;
    worker_count(worker, COUNT_QUEUED, -(int64_t)queue_clear(&session->outbox.queue));
    worker_count(worker, COUNT_SESSIONS, -1);
    table_remove(&worker->sessions, &session->link);
    received_ids_free(session->parts->received_ids);
    session_set_user(session, (struct span){0});
    if (session->parts != &no_parts)
        account_free(session->parts);
    account_free(session);
}

void session_add_parts(struct session *session)
{
    if (session->parts == &no_parts)
        session->parts = account_alloc_zeroed(sizeof *session->parts);
}

void session_add_received_id(struct session *session, uint16_t packet_id)
{
    session_add_parts(session);
    received_ids_add(&session->parts->received_ids, packet_id);
}

void session_set_connection(struct session *session, struct connection *connection)
{
    session->connection = connection;
}

void session_set_user(struct session *session, struct span user)
{
    account_replace_span(&session->user, user);
}

void session_set_expiry(struct session *session, uint32_t expiry_seconds)
{
    session->expiry_seconds = expiry_seconds;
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

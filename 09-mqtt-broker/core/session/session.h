/* What the broker remembers about a client id, with or without a connection (MQTT 5.0,
 * section 4.1). It stays on its home loop for life, and only that loop touches it. */
#ifndef CORE_SESSION_SESSION_H
#define CORE_SESSION_SESSION_H

#include "access/access.h"
#include "core/shard/worker.h"
#include "core/state/outbox.h"

#define SESSION_NEVER_EXPIRES UINT32_MAX

/* The client ids and shared groups that start so are the bridge's, and need no permission. */
#define TRUSTED_PREFIX "$bridge"

/* Most sessions need few of their parts, so each is allocated only while it is in use. */
struct session {
    struct table_link link; /* in worker->sessions */
    struct worker *worker;
    struct connection *connection; /* NULL while offline */
    struct outbox outbox;
    struct list subscriptions;
    struct inbound_ids *inbound_ids;
    struct will *will;
    struct replay *replays; /* the one whose turn it is */
    struct pressure *pressure;
    struct drops *drops;
    struct expiry *expiry;
    struct span user;
    uint64_t key; /* in the store; 0 if it is not stored */
    uint32_t expiry_seconds;
    uint32_t subscription_count;
    uint32_t lease_count;
    uint32_t target_number; /* route.c's, during one publish */
    uint16_t client_id_length;
    uint8_t client_id[];
};

static inline struct span session_client_id(const struct session *session)
{
    return (struct span){session->client_id, session->client_id_length};
}

static inline struct identity session_identity(const struct session *session)
{
    return (struct identity){session_client_id(session), session->user};
}

struct session *session_find(const struct worker *worker, struct span client_id);

/* Offline, and not yet in the store: session_attach or session_go_offline comes next. */
struct session *session_new(struct worker *worker, struct identity who, uint64_t key,
                            uint32_t expiry_seconds);

void session_attach(struct session *session, struct connection *connection);

/* Its connection has closed, and `connection` is NULL already. This may end the session. */
void session_detach(struct session *session);

/* Records that it has had no connection since then, and starts the wait for its expiry. */
void session_go_offline(struct session *session, uint64_t since);

/* For an offline session. Publishes a will that is still pending. */
void session_end(struct session *session);

/* Calls `visit` for the sessions in about `most` of the table's buckets, from `cursor` on, which
 * starts at 0. Returns the next cursor, or 0 at the end. `visit` may end its own session. */
size_t sessions_visit(struct worker *worker, size_t cursor, size_t most,
                      void (*visit)(struct session *session, void *context), void *context);

/* Both are for a shutdown, and take as long as they take. */
void sessions_for_each_connection(struct worker *worker,
                                  void (*action)(struct connection *connection));
void sessions_end_all(struct worker *worker);

#endif

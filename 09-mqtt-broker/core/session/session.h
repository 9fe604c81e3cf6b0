/* What the broker remembers about a client id, with or without a connection (MQTT 5.0,
 * section 4.1). A session stays on its owner loop for life, and only that loop touches it.
 *
 * This module keeps the struct, and finds it by client id. The other modules of this folder each
 * look after one of its parts, and session_lifecycle.h ties them together. */
#ifndef CORE_SESSION_SESSION_H
#define CORE_SESSION_SESSION_H

#include "core/shard/authorize.h"
#include "core/state/outbox.h"

/* Two values of a session's `expiry_seconds` are special. An MQTT 3 client cannot ask for an
 * expiry, so its session gets the second. That follows --session-expiry, even if the flag is set
 * later. */
#define SESSION_NEVER_EXPIRES UINT32_MAX
#define SESSION_EXPIRES_AS_SET (UINT32_MAX - 1)

/* If a version 5 client asks for that second value, it means 136 years, which is as good
 * as never. */
static inline uint32_t session_expiry_asked(uint32_t seconds)
{
    return seconds == SESSION_EXPIRES_AS_SET ? SESSION_NEVER_EXPIRES : seconds;
}

/* What many sessions never need. Each part is allocated only while it is in use, and a session gets
 * this struct only with its first part. Until then it points to one that is empty, shared and
 * read-only. So any part can be read at any time, but call session_add_parts before setting one. */
struct parts {
    /* Written by received_ids.c. */
    struct received_ids *received_ids;

    /* Written by will.c. */
    struct will *will;

    /* Written by backpressure.c. */
    struct backpressure *backpressure;

    /* Written by queue_expiry.c. */
    struct queue_expiry *queue_expiry;

    /* Written by drops.c. */
    struct drops *drops;

    /* Written by session_lifecycle.c. */
    struct absence *absence; /* while it is offline */

    /* Written by member.c. */
    uint32_t lease_count;
};

struct session {
    /* Written by session.c. */
    struct table_link link; /* in worker->sessions */
    struct worker *worker;
    struct connection *connection; /* NULL while the client is offline */
    struct parts *parts;
    struct span user;
    uint64_t key; /* in the store; 0 if the session is not stored */

    /* Written by outbox.c. */
    struct outbox outbox;

    /* Written by retained_replay.c. */
    struct retained_replay *replays; /* the oldest of those under way */

    /* Written by session_subscriptions.c. */
    struct list subscriptions;
    uint32_t subscription_count;

    /* Written by match.c. */
    uint32_t target_number; /* only during one publish */

    /* Written by session.c. */
    uint32_t expiry_seconds; /* how long it outlives its connection */
    uint16_t client_id_length;
    char client_id[]; /* with a NUL after it */
};

static inline struct span session_client_id(const struct session *session)
{
    return (struct span){(const uint8_t *)session->client_id, session->client_id_length};
}

static inline struct identity session_identity(const struct session *session)
{
    return (struct identity){session_client_id(session), session->user};
}

/* This is asked for every delivery, so it does the least that it can when there are no rules. */
static inline bool session_may_read(const struct session *session, struct span topic)
{
    return !session->worker->checks_topics ||
           authorize_read(session->worker, session_identity(session), topic);
}

/* The same goes for every publish. */
static inline struct fault session_may_publish(const struct session *session, struct span topic)
{
    const struct worker *worker = session->worker;
    return worker->checks_topics ? authorize_publish(worker, session_identity(session), topic)
                                 : authorize_topic(worker->limits, topic);
}

struct session *session_find(const struct worker *worker, struct span client_id);

/* Makes an offline session, in memory only. session_attach or session_go_offline comes next. */
struct session *session_new(struct worker *worker, struct identity who, uint64_t key,
                            uint32_t expiry_seconds);

/* The last step of session_end, when the session's parts are gone. */
void session_free(struct session *session);

/* Gives the session a struct parts of its own, if it has none yet. */
void session_add_parts(struct session *session);

/* The id must be new. */
void session_add_received_id(struct session *session, uint16_t packet_id);

void session_set_connection(struct session *session, struct connection *connection);
void session_set_user(struct session *session, struct span user);
void session_set_expiry(struct session *session, uint32_t expiry_seconds);

/* Calls `visit` for the sessions in up to `most` buckets of the worker's table. `cursor` starts at
 * 0. Returns the cursor to go on from, or 0 at the end. `visit` may end its own session. */
size_t sessions_visit(struct worker *worker, size_t cursor, size_t most,
                      void (*visit)(struct session *session, void *context), void *context);

#endif

/* One client's network connection. The struct is the state of the last handler in its pipeline:
 *
 *     socket <-> [PROXY] [WebSocket] decoder, idle, encoder, connection
 *
 * It holds what must not outlive a connection, such as the keep-alive and the topic aliases. What
 * does outlive it is in the session. The handler's callbacks are in protocol/connection_handler.c.
 *
 * Until its CONNECT is accepted, a connection runs on the loop that the boss dealt it to. From then
 * on it runs on its session's owner loop. Only the loop that it is on may touch it. */
#ifndef CORE_CLIENT_CONNECTION_H
#define CORE_CLIENT_CONNECTION_H

#include "core/shard/worker.h"
#include "include/broker.h"
#include "reactor/pipeline.h"

enum {
    /* How many QoS 1 and 2 publishes a version 5 client may have unanswered. */
    CONNECTION_RECEIVE_MAXIMUM = 1024,
};

enum connection_state {
    CONNECTION_AWAITING_CONNECT,
    CONNECTION_LOGGING_IN, /* its login is being checked, or it is moving to its owner loop */
    CONNECTION_ATTACHED,   /* it has a session */
    CONNECTION_CLOSED,
};

/* The fields are ordered so that the struct has no gaps, since every idle client has one. */
struct connection {
    /* Written by connection.c. */
    const struct client_policy *policy;
    struct worker *worker;
    struct session *session; /* these two are NULL unless it is attached */
    const char *client_id;   /* the session's, for log lines */

    /* Written by waiting.c. */
    struct waiting *waiting; /* NULL while nothing waits, which is most of the time */

    /* Written by publish.c. */
    struct aliases *aliases; /* those that the client has set */

    /* Written by shedding.c. */
    struct holder *holder; /* NULL while it holds no unacknowledged input */

    /* Written by login.c. */
    struct login *login;   /* only until it is attached */
    uint64_t login_number; /* a CONNECT that came later has a higher one */

    /* Written by reply_queue.c. */
    uint32_t pending_acks; /* CONNACKs and SUBACKs still to be sent; no PUBLISH may pass them */
    uint32_t unanswered;   /* the client's publishes, for CONNECTION_RECEIVE_MAXIMUM */

    /* Written by reading.c. */
    uint32_t unread_replies; /* bytes, written since the channel stopped being writable */

    /* Written by connection_log.c. */
    uint32_t refusals;

    /* Written by connection.c. */
    uint8_t state; /* an enum connection_state */

    /* Written by login.c. */
    uint8_t version; /* an enum mqtt_version */

    /* Written by connack.c. */
    uint16_t window; /* how many QoS 1 and 2 deliveries may be in flight */
    uint16_t keep_alive;

    /* Written by login.c. */
    bool is_bridge : 1;     /* an MQTT 3 client that says it is another broker */
    bool has_successor : 1; /* a new login with its client id is waiting to take over */

    /* Written by reply_queue.c. */
    bool connack_sent : 1;

    /* Written by reading.c. */
    bool keep_alive_suspended : 1;
    bool draining_for_takeover : 1;

    /* Written by receive.c. */
    bool said_disconnect : 1;

    /* Written by connection_handler.c. */
    bool input_ended : 1;
};

/* ---- The steps of its life, in their order. They change only the struct. */

/* `context` is that of the pipeline's last handler, whose state becomes the connection. */
void connection_init(struct handler_context *context, struct worker *worker,
                     const struct client_policy *policy);
void connection_begin_login(struct connection *connection);
void connection_note_move(struct connection *connection); /* its channel has reached a new loop */
void connection_attach(struct connection *connection, struct session *session,
                       const char *client_id);
void connection_mark_closed(struct connection *connection);
void connection_detach(struct connection *connection);

/* A handler's state lies right behind its context. */
static inline struct handler_context *connection_context(const struct connection *connection)
{
    return (struct handler_context *)connection - 1;
}

/* The handler that watches the keep-alive. As the pipeline above shows, it is two before ours. */
static inline struct handler_context *connection_idle_handler(const struct connection *connection)
{
    return connection_context(connection)->previous->previous;
}

static inline struct channel *connection_channel(const struct connection *connection)
{
    return connection_context(connection)->channel;
}

/* The channel's connection. It is NULL if the channel is NULL, or if the connection has closed. */
struct connection *connection_of(const struct channel *channel);

#endif

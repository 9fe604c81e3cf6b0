/* One client's network connection: the last handler of its pipeline,
 *
 *     socket <-> [PROXY] [WebSocket] decoder, idle, encoder, connection
 *
 * It owns what must not outlive a connection: quota, aliases, keep-alive, and packets that wait.
 * It runs on the loop that accepted it until the CONNECT, and then on its session's home. */
#ifndef CORE_CLIENT_CONNECTION_H
#define CORE_CLIENT_CONNECTION_H

#include "core/session/session.h"
#include "reactor/pipeline.h"

enum {
    /* QoS 1 and 2 publishes that a version 5 client may have unanswered. */
    CONNECTION_RECEIVE_MAXIMUM = 1024,
};

enum connection_state {
    CONNECTION_AWAITING_CONNECT,
    CONNECTION_LOGGING_IN, /* its password is being checked, or it is moving home */
    CONNECTION_ATTACHED,   /* it has a session */
    CONNECTION_CLOSED,
};

struct connection {
    struct handler_context *context;
    struct worker *worker;
    struct session *session;
    uint32_t gates;  /* CONNACKs and SUBACKs still to be sent, which no PUBLISH may pass */
    uint16_t window; /* QoS 1 and 2 deliveries that may be in flight */
    uint16_t keep_alive;

    struct handler_context *idle;
    struct login *login;     /* while it moves home */
    struct aliases *aliases; /* the client's */
    struct backlog *backlog; /* only while something waits */
    uint32_t unanswered;     /* counts against CONNECTION_RECEIVE_MAXIMUM */
    uint32_t unread_replies; /* written since the channel stopped being writable */
    uint32_t refusals;
    uint8_t state;
    uint8_t version;
    bool is_trusted : 1;
    bool connack_sent : 1;
    bool said_disconnect : 1;
    bool input_ended : 1;
    bool keep_alive_suspended : 1;
    bool is_heard_out : 1; /* before a take-over: nothing pauses its reading any more */
};

/* Adds the MQTT handlers. A trusted channel is the bridge's: it needs no password, and no limit
 * refuses its session or its subscriptions. */
void connection_add_handlers(struct channel *channel, struct broker *broker, bool is_trusted);

/* NULL if the channel is NULL, or its connection has closed. */
struct connection *connection_of(const struct channel *channel);

static inline struct channel *connection_channel(const struct connection *connection)
{
    return connection->context->channel;
}

/* Gives the client one and a half times its keep-alive from now [MQTT-3.1.2-22]. */
void connection_restart_keep_alive(const struct connection *connection);

/* Takes up whatever was waiting: replies, then parked packets, then deliveries. It may close. */
void connection_resume(struct connection *connection);

/* Pauses or resumes reading, to match what is waiting. */
void connection_update_reading(struct connection *connection);

/* The one teardown. Tells a version 5 client the reason, logs it, and detaches the session. Parked
 * packets are dropped, unacknowledged. The struct lasts until the end of the turn. */
void connection_close(struct connection *connection, struct fault why);

/* The same for a cause that came after the parked packets, which are therefore routed first. */
void connection_end(struct connection *connection, struct fault why);

/* For a client that has finished speaking: it still gets every answer that it is owed. */
void connection_close_when_answered(struct connection *connection);

/* The two steps of a shutdown, once the worker is stopping. The first routes what is parked, and
 * reads no more. The second sends what the window allows, and closes. */
void connection_stop_input(struct connection *connection);
void connection_shut_down(struct connection *connection);

/* Logs "ADDR:PORT client "ID": " and the rest. */
void connection_log(const struct connection *connection, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Counts and logs a refused packet; after the first few, ever more rarely. */
void connection_note_refusal(struct connection *connection, enum packet_type type,
                             struct span topic, const char *rule);

#endif

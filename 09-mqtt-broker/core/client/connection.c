#include "core/client/connection.h"

#include "core/shard/broker.h"

void connection_init(struct handler_context *context, struct worker *worker,
                     const struct client_policy *policy)
{
    struct connection *connection = handler_state(context);
    *connection = (struct connection){.policy = policy, .worker = worker};
}

void connection_begin_login(struct connection *connection)
{
    connection->state = CONNECTION_LOGGING_IN;
}

void connection_note_move(struct connection *connection)
{
    connection->worker =
        broker_worker_on(connection->worker->broker, channel_loop(connection_channel(connection)));
}

void connection_attach(struct connection *connection, struct session *session,
                       const char *client_id)
{
    connection->state = CONNECTION_ATTACHED;
    connection->session = session;
    connection->client_id = client_id;
}

void connection_mark_closed(struct connection *connection)
{
    connection->state = CONNECTION_CLOSED;
}

void connection_detach(struct connection *connection)
{
    connection->session = NULL;
    connection->client_id = NULL;
}

struct connection *connection_of(const struct channel *channel)
{
    if (channel == NULL)
        return NULL;
    struct connection *connection = handler_state(pipeline_last(channel));
    return connection->state != CONNECTION_CLOSED ? connection : NULL;
}

#include "core/client/connection.h"

#include "core/shard/broker.h"
#include "reactor/log.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    REFUSALS_ALWAYS_LOGGED = 32,
    LOGGED_NAME_LENGTH = 200,
    LOG_DETAIL_SIZE = 512,
};

void connection_init(struct handler_context *context, struct handler_context *idle,
                     struct worker *worker, const struct client_policy *policy)
{
    struct connection *connection = handler_state(context);
    *connection =
        (struct connection){.context = context, .idle = idle, .policy = policy, .worker = worker};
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

static struct span shortened(struct span name)
{
    return (struct span){name.data,
                         name.length < LOGGED_NAME_LENGTH ? name.length : LOGGED_NAME_LENGTH};
}

void connection_log(const struct connection *connection, const char *format, ...)
{
    char address[CHANNEL_ADDRESS_SIZE];
    char detail[LOG_DETAIL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    channel_peer(connection_channel(connection), address);
    if (connection->client_id == NULL) {
        reactor_log("%s: %s", address, detail);
        return;
    }
    const struct span client_id = shortened(span_of(connection->client_id));
    reactor_log("%s client \"%.*s\": %s", address, SPAN_ARGUMENTS(client_id), detail);
}

void connection_note_refusal(struct connection *connection, enum packet_type type,
                             struct span topic, const char *rule)
{
    const uint32_t count = ++connection->refusals;
    const bool is_power_of_two = (count & (count - 1)) == 0;
    worker_count(connection->worker, COUNT_REFUSED, 1);
    topic = shortened(topic);
    if (count <= REFUSALS_ALWAYS_LOGGED || is_power_of_two)
        connection_log(connection, "%s to \"%.*s\" refused: %s (%u so far)", packet_type_name(type),
                       SPAN_ARGUMENTS(topic), rule, count);
}

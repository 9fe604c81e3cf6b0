#include "core/protocol/presence.h"

#include "core/session/session.h"
#include "core/shard/broker.h"
#include "core/shard/hooks.h"

static struct ninemq_client describe(const struct connection *connection,
                                     char address[CHANNEL_ADDRESS_SIZE])
{
    return hooks_client(connection->worker, session_identity(connection->session),
                        connection_channel(connection), connection->policy, address);
}

void presence_online(const struct connection *connection)
{
    const struct ninemq_hooks *hooks = &connection->worker->broker->hooks;
    if (hooks->online == NULL || connection->policy->is_internal)
        return;
    char address[CHANNEL_ADDRESS_SIZE];
    const struct ninemq_client client = describe(connection, address);
    hooks->online(hooks->context, &client);
}

static enum ninemq_reason reason_for(const struct connection *connection, enum reason reason)
{
    switch (reason) {
    case REASON_SUCCESS:
        return connection->said_disconnect ? NINEMQ_LEFT : NINEMQ_LOST;
    case REASON_KEEP_ALIVE_TIMEOUT:
        return NINEMQ_TIMED_OUT;
    case REASON_TAKEN_OVER:
        return NINEMQ_TAKEN_OVER;
    case REASON_ADMINISTRATIVE_ACTION:
        return NINEMQ_KICKED;
    case REASON_SHUTTING_DOWN:
        return NINEMQ_SHUTDOWN;
    default:
        return NINEMQ_CLOSED;
    }
}

void presence_offline(const struct connection *connection, struct fault why)
{
    const struct ninemq_hooks *hooks = &connection->worker->broker->hooks;
    if (hooks->offline == NULL || connection->policy->is_internal)
        return;
    /* A take-over reads the old connection's last input, and may find there that it has ended. The
     * device has not left even so, since its new connection is here. */
    if (connection->draining_for_takeover)
        why = (struct fault){REASON_TAKEN_OVER, "taken over"};
    char address[CHANNEL_ADDRESS_SIZE];
    const struct ninemq_client client = describe(connection, address);
    hooks->offline(hooks->context, &client, reason_for(connection, why.reason), why.rule);
}

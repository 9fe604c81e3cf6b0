#include "core/client/connection_log.h"

#include "base/log_limit.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    REFUSALS_ALWAYS_LOGGED = 32,
    LOGGED_NAME_LENGTH = 200,
    DETAIL_SIZE = 640,
    CLIENT_TEXT_SIZE = LOGGED_NAME_LENGTH + sizeof " client \"\": ",
    USER_TEXT_SIZE = LOGGED_NAME_LENGTH + sizeof "user \"\"",
};

static struct span shortened(struct span name)
{
    return (struct span){name.data,
                         name.length < LOGGED_NAME_LENGTH ? name.length : LOGGED_NAME_LENGTH};
}

static const char *describe_client(struct span client_id, char text[CLIENT_TEXT_SIZE])
{
    (void)snprintf(text, CLIENT_TEXT_SIZE,
                   " client \"%.*s\": ", SPAN_ARGUMENTS(shortened(client_id)));
    return text;
}

static void log_text(const struct connection *connection, enum reactor_log_level level,
                     const char *detail)
{
    char address[CHANNEL_ADDRESS_SIZE];
    char client_text[CLIENT_TEXT_SIZE];
    if (!reactor_log_wants(level))
        return;
    channel_peer(connection_channel(connection), address);
    const char *id = connection->client_id;
    log_limited(level, address, "%s%s",
                id != NULL ? describe_client(span_of(id), client_text) : ": ", detail);
}

void connection_log(const struct connection *connection, const char *format, ...)
{
    char detail[DETAIL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    log_text(connection, REACTOR_LOG_WARNING, detail);
}

static const char *describe_user(struct span user, char text[USER_TEXT_SIZE])
{
    (void)snprintf(text, USER_TEXT_SIZE, "user \"%.*s\"", SPAN_ARGUMENTS(shortened(user)));
    return user.length > 0 ? text : "no user";
}

/* An operator has no interest in the comings and goings of the broker's own clients. */
static enum reactor_log_level routine_level(const struct connection *connection)
{
    return connection->policy->is_internal ? REACTOR_LOG_DEBUG : REACTOR_LOG_INFO;
}

void connection_log_login(const struct connection *connection, struct span user, bool resumed)
{
    char user_text[USER_TEXT_SIZE];
    char detail[DETAIL_SIZE];
    if (!reactor_log_wants(routine_level(connection)))
        return;
    (void)snprintf(detail, sizeof detail,
                   "connected to %s with %s, MQTT %s, keep-alive %u s, %s session",
                   connection->policy->listener, describe_user(user, user_text),
                   mqtt_version_name(connection->version), connection->keep_alive,
                   resumed ? "resumed" : "new");
    log_text(connection, routine_level(connection), detail);
}

void connection_log_refused_login(const struct connection *connection,
                                  const struct connect *connect, const char *rule)
{
    char address[CHANNEL_ADDRESS_SIZE];
    char client_text[CLIENT_TEXT_SIZE];
    char user_text[USER_TEXT_SIZE];
    char detail[DETAIL_SIZE];
    (void)snprintf(detail, sizeof detail, "closing: %s (%s)", rule,
                   describe_user(connect->user, user_text));
    channel_peer(connection_channel(connection), address);
    log_limited_by_kind(REACTOR_LOG_WARNING, address,
                        describe_client(connect->client_id, client_text), detail);
}

void connection_log_end(const struct connection *connection, struct fault why)
{
    if (why.reason == REASON_SHUTTING_DOWN)
        log_text(connection, REACTOR_LOG_DEBUG, "closing: shutdown");
    else if (why.reason != REASON_SUCCESS)
        connection_log(connection, "closing: %s", why.rule);
    else if (connection->version == MQTT_UNKNOWN) /* a health check, as a rule */
        log_text(connection, REACTOR_LOG_DEBUG, "closed without a CONNECT");
    else
        log_text(connection, routine_level(connection),
                 connection->said_disconnect ? "disconnected" : why.rule);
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

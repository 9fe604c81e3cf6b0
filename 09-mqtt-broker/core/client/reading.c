#include "core/client/reading.h"

#include "base/time_units.h"
#include "core/client/waiting.h"
#include "reactor/idle_state.h"

enum {
    MAX_UNREAD_REPLY_BYTES = 256 * 1024,
    REPLY_SIZE = 4, /* about, without the codes of a SUBACK or UNSUBACK */
};

void reading_restart_keep_alive(const struct connection *connection)
{
    const uint32_t seconds = connection->keep_alive_suspended ? 0 : connection->keep_alive;
    idle_state_set(connection_idle_handler(connection), seconds * MS_PER_SECOND * 3 / 2, 0);
}

void reading_update(struct connection *connection)
{
    if (connection->state != CONNECTION_ATTACHED || connection->draining_for_takeover)
        return;
    const bool wants_no_input = waiting_is_full(connection) || connection->said_disconnect ||
                                connection->input_ended || connection->worker->stopping;
    if (wants_no_input != connection->keep_alive_suspended) {
        connection->keep_alive_suspended = wants_no_input;
        reading_restart_keep_alive(connection);
    }
    /* A pause for unread replies is the client's own doing, so its keep-alive runs on. */
    const bool should_read =
        !wants_no_input && connection->unread_replies <= MAX_UNREAD_REPLY_BYTES;
    struct channel *channel = connection_channel(connection);
    if (should_read && !channel_is_reading(channel))
        channel_resume_reading(channel);
    else if (!should_read)
        channel_pause_reading(channel);
}

void reading_count_unread_reply(struct connection *connection, size_t code_count)
{
    connection->unread_replies += REPLY_SIZE + (uint32_t)code_count;
    reading_update(connection);
}

void reading_forget_unread_replies(struct connection *connection)
{
    connection->unread_replies = 0;
}

void reading_drain_for_takeover(struct connection *connection)
{
    connection->draining_for_takeover = true;
    channel_drain_input(connection_channel(connection));
}

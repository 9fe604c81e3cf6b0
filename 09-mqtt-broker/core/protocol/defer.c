#include "core/protocol/defer.h"

#include "base/account.h"
#include "codec/decode.h"
#include "core/client/reading.h"
#include "core/client/waiting.h"
#include "core/protocol/receive.h"
#include "core/protocol/subscribe.h"
#include "core/routing/mailbox.h"
#include "core/routing/match.h"
#include "reactor/log.h"

enum {
    MAX_BYTES_AHEAD_OF_DISK = 64 * 1024 * 1024,
    PACKETS_PER_TURN = 1024,
    /* Work this small is not counted. A whole read of such packets still takes little time. */
    NEGLIGIBLE_WORK = 64,
};

/* A slow disk holds up only the clients that are waiting for it. The others add nothing to it. */
static bool is_ahead_of_disk(const struct connection *connection)
{
    return !list_is_empty(&connection->waiting->replies.unready) &&
           persist_pending_bytes(connection->worker) > MAX_BYTES_AHEAD_OF_DISK;
}

/* Whenever this is true, something will resume the connection later. */
static bool is_held_up(struct connection *connection)
{
    if (mailboxes_are_full(connection->worker)) {
        waiting_for_progress(connection);
        return true;
    }
    const struct waiting *waiting = connection->waiting;
    return waiting != NULL &&
           (waiting->question != NULL || waiting->replies.throttles > 0 ||
            waiting->replies.count >= REPLIES_BEFORE_DEFERRING || is_ahead_of_disk(connection));
}

void defer_charge(struct connection *connection, uint64_t work)
{
    if (work <= NEGLIGIBLE_WORK || connection->state != CONNECTION_ATTACHED)
        return;
    waiting_of(connection)->work += work;
    waiting_for_next_turn(connection); /* which starts the count again */
}

static bool has_filter_job(const struct connection *connection)
{
    return connection->waiting != NULL && connection->waiting->filter_job != NULL;
}

static bool must_give_way(const struct connection *connection)
{
    return connection->waiting != NULL &&
           (connection->waiting->work >= WORK_PER_SLICE || has_filter_job(connection));
}

static bool has_deferred(const struct connection *connection)
{
    return connection->waiting != NULL && !deferred_input_is_empty(&connection->waiting->input);
}

bool defer_if_needed(struct connection *connection, const struct packet *packet)
{
    const bool is_behind_another = has_deferred(connection) || waiting_has_question(connection);
    if (!is_behind_another && !must_give_way(connection) &&
        (packet->type != PACKET_PUBLISH || !is_held_up(connection)))
        return false;
    REACTOR_TRACE("slow", "fd %d: the %s is deferred", channel_fd(connection_channel(connection)),
                  packet_type_name(packet->type));
    deferred_input_push(&waiting_of(connection)->input, packet->bytes);
    reading_update(connection);
    return true;
}

/* This may close the connection, which frees `waiting`. So callers ask has_deferred each time. */
static void act_on_oldest(struct connection *connection)
{
    struct deferred_packet *oldest = deferred_input_pop(&connection->waiting->input);
    struct packet packet;
    /* It cannot fail, since the same bytes were decoded when they arrived. */
    decode_packet((struct span){oldest->bytes, oldest->length}, connection->version, &packet);
    receive_in_order(connection, &packet);
    account_free(oldest);
}

void defer_resume(struct connection *connection)
{
    /* A shutdown has drained the connection already, but only as far as its first question to the
     * message hook. It will not wait for a throttle to end, so the rest must not either. */
    if (connection->worker->stopping) {
        defer_drain(connection);
        return;
    }
    if (connection->waiting != NULL)
        connection->waiting->work = 0;
    if (has_filter_job(connection))
        subscribe_continue(connection);
    for (size_t count = 0; has_deferred(connection) && !is_held_up(connection); count++) {
        if (count == PACKETS_PER_TURN || must_give_way(connection)) {
            waiting_for_next_turn(connection);
            return;
        }
        act_on_oldest(connection);
    }
}

void defer_drain(struct connection *connection)
{
    while (has_filter_job(connection) ||
           (has_deferred(connection) && !waiting_has_question(connection))) {
        if (has_filter_job(connection))
            subscribe_continue(connection);
        else
            act_on_oldest(connection);
    }
}

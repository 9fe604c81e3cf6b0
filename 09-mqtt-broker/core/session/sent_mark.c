#include "core/session/sent_mark.h"

#include "core/client/waiting.h"
#include "core/shard/persist.h"

/* How far a new mark may reach. It stops at a delivery whose own record is not in the log yet. It
 * also stops at one whose packet id an earlier delivery is still using: the record that removes the
 * earlier one must come first, or a restart would find two sent deliveries with the same id. */
static uint64_t furthest_mark(const struct outbox *outbox, uint16_t window)
{
    const struct queue *queue = &outbox->queue;
    uint64_t end = outbox->next;
    while (end < queue->end && end - outbox->next < window &&
           end - queue->first < PACKET_ID_COUNT && delivery_is_committed(queue_at(queue, end)))
        end++;
    return end;
}

/* If the whole queue fits in the window, no other delivery in it can have the same packet id. */
bool sent_mark_suits_newest(const struct session *session)
{
    const struct queue *queue = &session->outbox.queue;
    return queue->end - queue->first <= session->connection->window &&
           channel_is_writable(connection_channel(session->connection));
}

bool sent_mark_covers_next(struct session *session)
{
    const struct delivery *next = queue_at(&session->outbox.queue, session->outbox.next);
    if (next->marks_sent) {
        const uint64_t position = next->message->committed_at;
        return position != 0 && persist_is_durable(session->worker, position);
    }
    struct sent_mark *mark = &waiting_of(session->connection)->sent_mark;
    if (session->outbox.next >= mark->end) {
        const uint64_t end = furthest_mark(&session->outbox, session->connection->window);
        if (end == session->outbox.next)
            return false;
        *mark = (struct sent_mark){end, persist_sent(session->worker, session->key, end)};
    }
    return persist_is_durable(session->worker, mark->position);
}

bool sent_mark_is_ahead(const struct session *session)
{
    const struct waiting *waiting = session->connection->waiting;
    return waiting != NULL && waiting->sent_mark.end > session->outbox.next;
}

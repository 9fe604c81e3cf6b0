#include "core/session/retained_replay.h"

#include "base/account.h"
#include "core/session/backpressure.h"
#include "core/session/sender.h"
#include "core/shard/broker.h"
#include "core/shard/clock.h"
#include "reactor/log.h"
#include "reactor/memory.h"

struct retained_replay {
    struct list link; /* a ring of the session's replays, with no separate head */
    struct subscription *subscription;
    struct retained_search *search;
};

void retained_replay_start(struct subscription *subscription, struct span filter)
{
    struct session *session = subscription->session;
    retained_replay_cancel(subscription);
    struct retained_replay *replay = account_alloc(sizeof *replay);
    replay->subscription = subscription;
    replay->search = retained_search_begin(filter);
    subscription->replay = replay;
    list_init(&replay->link);
    if (session->replays == NULL)
        session->replays = replay;
    else
        list_append(&session->replays->link, &replay->link);
}

void retained_replay_cancel(struct subscription *subscription)
{
    struct session *session = subscription->session;
    struct retained_replay *replay = subscription->replay;
    if (replay == NULL)
        return;
    if (session->replays == replay)
        session->replays = list_is_empty(&replay->link)
                               ? NULL
                               : CONTAINER_OF(replay->link.next, struct retained_replay, link);
    list_remove(&replay->link);
    retained_search_end(&session->worker->broker->retained, replay->search);
    account_free(replay);
    subscription->replay = NULL;
}

void retained_replay_queue_slice(struct subscription *subscription)
{
    struct session *session = subscription->session;
    struct retained_slice slice;
    retained_search_next(&session->worker->broker->retained, subscription->replay->search, &slice);
    REACTOR_TRACE("retain", "client \"%s\": a slice of %zu to replay", session->client_id,
                  slice.count);
    for (size_t i = 0; i < slice.count; i++) {
        struct message *message = slice.messages[i];
        struct delivery_options options = sender_options(subscription, message);
        options.retain = true;
        /* If this message is still on its way from another loop, older ones of its topic may be in
         * front of it. Were it sent now, they would reach the client after it. So leave it: it will
         * arrive as a live message, in its proper place. */
        if (!worker_awaits_message(session->worker, message) &&
            !clock_has_passed(message->expires_at) && session_may_read(session, message->topic)) {
            sender_enqueue(session, message, options);
            persist_newest_alone(session->worker, session->key, &session->outbox.queue,
                                 (struct former_place){0});
        }
        message_release(message);
    }
    if (slice.is_last)
        retained_replay_cancel(subscription);
}

bool retained_replay_has_room(const struct session *session)
{
    const struct queue *queue = &session->outbox.queue;
    return queue->first == queue->end ||
           !(backpressure_is_high(session) || worker_is_out_of_memory(session->worker));
}

void retained_replay_continue(struct session *session)
{
    retained_replay_queue_slice(session->replays->subscription);
}

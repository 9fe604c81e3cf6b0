#include "core/session/retained_replay.h"

#include "base/account.h"
#include "core/session/sender.h"
#include "core/shard/authorize.h"
#include "core/shard/broker.h"
#include "reactor/memory.h"

struct replay {
    struct list link; /* a ring of the session's replays, with no separate head */
    struct subscription *subscription;
    struct retained_search *search;
};

void replay_start(struct subscription *subscription, struct span filter)
{
    struct session *session = subscription->session;
    replay_cancel(subscription);
    struct replay *replay = account_alloc(sizeof *replay);
    replay->subscription = subscription;
    replay->search = retained_search_begin(filter);
    subscription->replay = replay;
    list_init(&replay->link);
    if (session->replays == NULL)
        session->replays = replay;
    else
        list_append(&session->replays->link, &replay->link);
}

void replay_cancel(struct subscription *subscription)
{
    struct session *session = subscription->session;
    struct replay *replay = subscription->replay;
    if (replay == NULL)
        return;
    if (session->replays == replay)
        session->replays = list_is_empty(&replay->link)
                               ? NULL
                               : CONTAINER_OF(replay->link.next, struct replay, link);
    list_remove(&replay->link);
    retained_search_end(&session->worker->broker->retained, replay->search);
    account_free(replay);
    subscription->replay = NULL;
}

void replay_queue_slice(struct subscription *subscription)
{
    struct session *session = subscription->session;
    struct retained_slice slice;
    retained_search_next(&session->worker->broker->retained, subscription->replay->search, &slice);
    for (size_t i = 0; i < slice.count; i++) {
        struct message *message = slice.messages[i];
        struct terms terms = sender_terms(subscription, message);
        terms.retain = true;
        /* A value that is still on its way to this loop may have older ones in front of it, which
         * would then follow it to the client. It will arrive as a live message, in its place. */
        if (!lanes_still_carry(session->worker, message) && permit_read(session, message->topic)) {
            sender_enqueue(session, message, terms);
            sender_log_newest(session, 0, 0);
        }
        message_release(message);
    }
    if (slice.is_last)
        replay_cancel(subscription);
}

void replay_continue(struct session *session)
{
    replay_queue_slice(session->replays->subscription);
}

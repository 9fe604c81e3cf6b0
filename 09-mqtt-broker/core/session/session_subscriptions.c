#include "core/session/session_subscriptions.h"

#include "base/account.h"
#include "codec/topic.h"
#include "core/session/member.h"
#include "core/session/retained_replay.h"
#include "reactor/memory.h"

static void count(struct session *session, const struct subscription *subscription, int change)
{
    worker_assert_not_routing(session->worker);
    session->subscription_count += (uint32_t)change;
    worker_count(session->worker, COUNT_SUBSCRIPTIONS, change);
    if (subscription->kind == SUBSCRIPTION_MEMBER)
        worker_count(session->worker, COUNT_SHARED_SUBSCRIPTIONS, change);
}

struct subscription *session_subscribe(struct session *session,
                                       const struct subscription_request *request)
{
    struct subscriptions *all = &session->worker->subscriptions;
    struct subscription *subscription = subscriptions_find(all, session, request->filter);
    if (subscription == NULL) {
        const bool is_shared = topic_is_shared(request->filter);
        subscription = subscriptions_add(all, is_shared ? SUBSCRIPTION_MEMBER : SUBSCRIPTION_OWN,
                                         session, request->filter);
        list_append(&session->subscriptions, &subscription->in_session);
        count(session, subscription, 1);
        if (is_shared)
            member_join(subscription, request->filter);
    }
    subscription->options = request->options;
    account_free(subscription->identifiers);
    subscription->identifiers = identifiers_new(&request->identifier, request->identifier != 0);
    return subscription;
}

void session_unsubscribe(struct session *session, struct subscription *subscription)
{
    if (subscription->kind == SUBSCRIPTION_MEMBER)
        member_leave(subscription);
    else
        retained_replay_cancel(subscription);
    list_remove(&subscription->in_session);
    count(session, subscription, -1);
    subscriptions_remove(&session->worker->subscriptions, subscription);
}

void session_unsubscribe_all(struct session *session)
{
    while (!list_is_empty(&session->subscriptions))
        session_unsubscribe(session, CONTAINER_OF(list_pop(&session->subscriptions),
                                                  struct subscription, in_session));
}

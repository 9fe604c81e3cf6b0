#include "core/session/member.h"

#include "base/account.h"
#include "core/client/connection.h"
#include "core/session/sender.h"
#include "core/shard/broker.h"
#include "reactor/memory.h"

enum {
    /* Enough to hide the round trip, and few enough that a slow member cannot hoard the work. */
    MAX_LEASES = 64,
};

struct news {
    struct task task;
    struct member *member;
    uint32_t room;
    bool has_left;
    struct worker *sender;
    struct commit *awaiting; /* the sender's; if not NULL, the news comes back to it */
};

static void news_returned(struct task *task)
{
    struct news *news = CONTAINER_OF(task, struct news, task);
    commit_answer(news->sender, news->awaiting, NULL);
    account_free(news);
}

/* On the group's loop. */
static void news_arrived(struct task *task)
{
    struct news *news = CONTAINER_OF(task, struct news, task);
    if (news->has_left)
        group_remove(news->member);
    else
        group_set_room(news->member, news->room);
    if (news->awaiting == NULL) {
        account_free(news);
        return;
    }
    task->run = news_returned;
    event_loop_post(news->sender->loop, task);
}

static void send_news(struct member *member, struct commit *awaiting)
{
    const struct subscription *subscription = member->subscription;
    const struct connection *connection = subscription ? subscription->session->connection : NULL;
    const uint32_t window = connection != NULL ? connection->window : 0;
    struct news *news = account_alloc(sizeof *news);
    *news = (struct news){
        .task.run = news_arrived,
        .member = member,
        .room = window < MAX_LEASES ? window : MAX_LEASES,
        .has_left = subscription == NULL,
        .sender = member->session_home,
        .awaiting = awaiting,
    };
    event_loop_post(member->group_home->loop, &news->task);
}

static struct commit *await_answer(struct worker *worker)
{
    return commit_submit(worker, &(struct commit){.awaited = 1}).pending;
}

void member_join(struct subscription *subscription, struct span name)
{
    struct session *session = subscription->session;
    struct member *member = account_alloc(sizeof *member + name.length + session->client_id_length +
                                          session->user.length);
    uint8_t *text = (uint8_t *)(member + 1);
    *member = (struct member){
        .session_home = session->worker,
        .group_home = broker_home(session->worker->broker, name),
        .name = span_copy(&text, name),
        .is_stored = session->key != 0,
        .subscription = subscription,
    };
    member->who.client_id = span_copy(&text, session_client_id(session));
    member->who.user = span_copy(&text, session->user);
    subscription->member = member;
    send_news(member, await_answer(session->worker));
}

void member_leave(struct subscription *subscription)
{
    subscription->member->subscription = NULL;
    send_news(subscription->member, await_answer(subscription->session->worker));
}

void members_report_room(struct session *session)
{
    const struct list *list = &session->subscriptions;
    for (const struct list *link = list->next; link != list; link = link->next) {
        const struct subscription *own = CONTAINER_OF(link, struct subscription, in_session);
        if (own->kind == SUBSCRIPTION_MEMBER)
            send_news(own->member, NULL);
    }
}

/* On the group's loop. */
static void lease_came_home(struct task *task)
{
    group_lease_ended(CONTAINER_OF(task, struct lease, task));
}

static void send_home(struct lease *lease, enum lease_outcome outcome)
{
    lease->outcome = outcome;
    lease->task.run = lease_came_home;
    event_loop_post(lease->member->group_home->loop, &lease->task);
}

void member_settle(struct session *session, struct lease *lease, enum lease_outcome outcome)
{
    session->lease_count--;
    send_home(lease, outcome);
}

void member_lease_arrived(struct task *task)
{
    struct lease *lease = CONTAINER_OF(task, struct lease, task);
    const struct subscription *subscription = lease->member->subscription;
    if (subscription == NULL || subscription->session->connection == NULL) {
        send_home(lease, LEASE_RETURNED); /* it crossed our news on the way */
        return;
    }
    struct session *session = subscription->session;
    const struct terms terms = sender_terms(subscription, lease->message);
    sender_enqueue(session, lease->message, terms)->lease = lease;
    session->lease_count++;
    if (terms.qos == 2) /* it can never go to another member, so it becomes the session's own */
        sender_log_newest(session, lease->stored_key, lease->number);
    sender_pump(session);
}

void members_return_leases(struct session *session)
{
    const struct queue *queue = &session->outbox.queue;
    for (uint64_t number = queue->first; session->lease_count > 0; number++) {
        if (number < queue->first)
            number = queue->first;
        struct delivery *delivery = queue_at(queue, number);
        if (delivery->lease == NULL)
            continue;
        /* A QoS 2 delivery that has begun must not go to anybody else [MQTT-4.8.2-5]. */
        const bool stays = delivery->qos == 2 && (delivery->sent || delivery->logged);
        member_settle(session, delivery->lease, stays ? LEASE_DONE : LEASE_RETURNED);
        delivery->lease = NULL;
        if (!stays)
            sender_remove(session, number);
    }
}

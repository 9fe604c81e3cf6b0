#include "core/session/member.h"

#include "base/account.h"
#include "core/client/connection.h"
#include "core/session/sender.h"
#include "core/shard/broker.h"
#include "core/shard/commit.h"
#include "reactor/memory.h"

enum {
    /* Enough that a member has work while its next lease is on the way, and few enough that a slow
     * member cannot hoard messages that the others could be handling. */
    MAX_LEASES = 64,
};

/* What a session's loop tells a group about one member. */
struct member_update {
    struct task task;
    struct member *member;
    uint32_t credit;
    bool has_left;
    struct worker *sender;
    struct commit *awaiting; /* if this is set, the update goes back to answer it */
};

static void update_returned(struct task *task)
{
    struct member_update *update = CONTAINER_OF(task, struct member_update, task);
    commit_answer(update->sender, update->awaiting, NULL);
    account_free(update);
}

/* On the group's loop. */
static void update_arrived(struct task *task)
{
    struct member_update *update = CONTAINER_OF(task, struct member_update, task);
    if (update->has_left)
        shared_group_remove(update->member);
    else
        shared_group_set_credit(update->member, update->credit);
    if (update->awaiting == NULL) {
        account_free(update);
        return;
    }
    task->run = update_returned;
    event_loop_post(update->sender->loop, task);
}

static void send_update(struct member *member, struct commit *awaiting)
{
    const struct subscription *subscription = member->subscription;
    const struct connection *connection = subscription ? subscription->session->connection : NULL;
    const uint32_t window = connection != NULL ? connection->window : 0;
    struct member_update *update = account_alloc(sizeof *update);
    *update = (struct member_update){
        .task.run = update_arrived,
        .member = member,
        .credit = window < MAX_LEASES ? window : MAX_LEASES,
        .has_left = subscription == NULL,
        .sender = member->session_owner,
        .awaiting = awaiting,
    };
    event_loop_post(member->group_owner->loop, &update->task);
}

void member_join(struct subscription *subscription, struct span name)
{
    struct session *session = subscription->session;
    struct member *member = account_alloc(sizeof *member + name.length + session->client_id_length +
                                          session->user.length);
    uint8_t *text = (uint8_t *)(member + 1);
    *member = (struct member){
        .session_owner = session->worker,
        .group_owner = broker_owner_of(session->worker->broker, name),
        .name = span_copy(&text, name),
        .is_stored = session->key != 0,
        .subscription = subscription,
    };
    member->who.client_id = span_copy(&text, session_client_id(session));
    member->who.user = span_copy(&text, session->user);
    subscription->member = member;
    send_update(member, commit_await_other_loop(session->worker));
}

void member_leave(struct subscription *subscription)
{
    subscription->member->subscription = NULL;
    send_update(subscription->member, commit_await_other_loop(subscription->session->worker));
}

void members_report_credit(struct session *session)
{
    const struct list *list = &session->subscriptions;
    for (const struct list *link = list->next; link != list; link = link->next) {
        const struct subscription *own = CONTAINER_OF(link, struct subscription, in_session);
        if (own->kind == SUBSCRIPTION_MEMBER)
            send_update(own->member, NULL);
    }
}

/* On the group's loop. */
static void lease_came_back(struct task *task)
{
    shared_group_lease_ended(CONTAINER_OF(task, struct lease, task));
}

static void send_back(struct lease *lease, enum lease_outcome outcome)
{
    lease->outcome = outcome;
    lease->task.run = lease_came_back;
    event_loop_post(lease->member->group_owner->loop, &lease->task);
}

/* A leased message is in the group's queue and in the session's. It is counted only in
 * the group's. */
static void count_lease(struct session *session, int change)
{
    session_add_parts(session);
    session->parts->lease_count += (uint32_t)change;
    worker_count(session->worker, COUNT_QUEUED, -change);
}

void member_end_lease(struct session *session, struct lease *lease, enum lease_outcome outcome)
{
    count_lease(session, -1);
    send_back(lease, outcome);
}

void member_lease_arrived(struct task *task)
{
    struct lease *lease = CONTAINER_OF(task, struct lease, task);
    const struct subscription *subscription = lease->member->subscription;
    if (subscription == NULL || subscription->session->connection == NULL) {
        /* The group sent it before it heard that this member had gone. */
        send_back(lease, LEASE_RETURNED);
        return;
    }
    struct session *session = subscription->session;
    const struct delivery_options options = sender_options(subscription, lease->message);
    sender_enqueue(session, lease->message, options)->lease = lease;
    count_lease(session, 1);
    /* A QoS 2 message may never go to a second member, even after a crash. So in the store it moves
     * from the group's queue to the session's. */
    if (options.qos == 2)
        persist_newest_alone(session->worker, session->key, &session->outbox.queue,
                             (struct former_place){lease->stored_key, lease->number});
    sender_pump(session);
}

void members_return_leases(struct session *session)
{
    const struct queue *queue = &session->outbox.queue;
    for (uint64_t number = queue->first; session->parts->lease_count > 0; number++) {
        if (number < queue->first)
            number = queue->first;
        struct delivery *delivery = queue_at(queue, number);
        if (delivery->lease == NULL)
            continue;
        /* A QoS 2 delivery that has begun must not go to anybody else [MQTT-4.8.2-5]. */
        const bool stays = delivery->qos == 2 && (delivery->sent || delivery->logged);
        member_end_lease(session, delivery->lease, stays ? LEASE_DONE : LEASE_RETURNED);
        delivery->lease = NULL;
        if (!stays)
            sender_remove(session, number);
    }
}

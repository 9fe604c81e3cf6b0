#include "core/session/shared_group.h"

#include "base/account.h"
#include "base/hash.h"
#include "base/log_limit.h"
#include "codec/topic.h"
#include "core/session/backpressure.h"
#include "core/session/member.h"
#include "core/shard/authorize.h"
#include "core/shard/broker.h"
#include "core/shard/clock.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#include <inttypes.h>

enum {
    DISPATCH_STEPS_PER_TURN = 1024,
};

static void dispatch(struct shared_group *group);
static bool sweep_step(struct sweep *sweep, uint64_t now);

static void resume_dispatch(struct waiter *waiter)
{
    dispatch(CONTAINER_OF(waiter, struct shared_group, waiter));
}

static struct shared_group *new_group(struct worker *worker, struct span name)
{
    struct shared_group *group = account_alloc_zeroed(sizeof *group + name.length);
    uint8_t *text = (uint8_t *)(group + 1);
    struct span share_name;
    group->worker = worker;
    group->name = span_copy(&text, name);
    topic_split_shared(group->name, &share_name, &group->full.filter);
    group->subscription =
        subscriptions_add(&worker->subscriptions, SUBSCRIPTION_GROUP, NULL, group->full.filter);
    group->subscription->group = group;
    group->waiter.resume = resume_dispatch;
    sweep_init(&group->sweep, worker, sweep_step);
    list_init(&group->waiter.link);
    list_init(&group->ready);
    list_init(&group->online);
    list_init(&group->away);
    table_insert(&worker->groups, &group->link, hash_bytes(0, name));
    return group;
}

struct shared_group *shared_group_open(struct worker *worker, struct span name)
{
    struct table_link *link = table_first(&worker->groups, hash_bytes(0, name));
    for (; link != NULL; link = table_next(link)) {
        struct shared_group *group = CONTAINER_OF(link, struct shared_group, link);
        if (span_equals(group->name, name))
            return group;
    }
    return new_group(worker, name);
}

struct shared_group *shared_group_restore(struct worker *worker, struct span name, uint64_t key)
{
    struct shared_group *group = shared_group_open(worker, name);
    if (group->key != 0)
        return NULL;
    group->key = key;
    return group;
}

static void set_full(struct shared_group *group, bool is_full)
{
    if (is_full == group->is_full)
        return;
    group->is_full = is_full;
    if (is_full)
        full_groups_add(&group->worker->broker->full_groups, &group->full);
    else
        full_groups_remove(&group->worker->broker->full_groups, &group->full);
}

/* A full group stays full until it has fallen by a step, so that it does not flip at
 * each message. */
static void update_fullness(struct shared_group *group)
{
    const struct limits *limits = group->worker->limits;
    const uint64_t slack = group->is_full ? backpressure_step(limits) : 0;
    set_full(group,
             !group->is_retired && queue_bytes(&group->queue) + slack >= limits->queue_bytes);
}

/* A shared subscription ends with its last member, and so do its messages (section 4.8.2). */
static void end_group(struct shared_group *group)
{
    struct worker *worker = group->worker;
    const size_t count = queue_clear(&group->queue);
    worker_count(worker, COUNT_QUEUED, -(int64_t)count);
    if (count > 0 && !worker->stopping) {
        const char *cause = "its last member has left";
        worker_count_drop(worker, (struct drop){group->name, group->link.hash, count, cause});
        log_limited(REACTOR_LOG_WARNING, "", "group \"%.*s\": %zu messages dropped because %s",
                    SPAN_ARGUMENTS(group->name), count, cause);
    }
    persist_queue_end(worker, group->key);
    set_full(group, false);
    sweep_cancel(&group->sweep);
    list_remove(&group->waiter.link);
    subscriptions_remove(&worker->subscriptions, group->subscription);
    table_remove(&worker->groups, &group->link);
    account_free(group);
}

/* A retained change that has expired may never have been sent, whether it waited here or in a
 * member's queue. A member that keeps copies of retained messages needs to know that. */
static void remove_delivery(struct shared_group *group, uint64_t number)
{
    const struct message *message = queue_at(&group->queue, number)->message;
    if (message->retain && clock_has_passed(message->expires_at))
        worker_count(group->worker, COUNT_RETAINED_DROPPED_BY_GROUPS, 1);
    persist_removal(group->worker, group->key, &group->queue, number);
    queue_remove(&group->queue, number);
    worker_count(group->worker, COUNT_QUEUED, -1);
    group->message_count--;
    update_fullness(group);
}

/* Puts a member that has credit left at the back of the line, unless it is in line already. */
static void update_readiness(struct member *member)
{
    if (member->lease_count >= member->credit)
        list_remove(&member->in_ready);
    else if (list_is_empty(&member->in_ready))
        list_append(&member->group->ready, &member->in_ready);
}

/* The first member in line that may read the topic, or NULL. */
static struct member *first_ready_reader(const struct shared_group *group, struct span topic)
{
    for (struct list *link = group->ready.next; link != &group->ready; link = link->next) {
        struct member *member = CONTAINER_OF(link, struct member, in_ready);
        if (authorize_read(group->worker, member->who, topic))
            return member;
    }
    return NULL;
}

/* `members` is the group's `online` or `away`. */
static bool has_reader(const struct shared_group *group, const struct list *members,
                       struct span topic)
{
    for (const struct list *link = members->next; link != members; link = link->next) {
        const struct member *member = CONTAINER_OF(link, struct member, in_group);
        if (authorize_read(group->worker, member->who, topic))
            return true;
    }
    return false;
}

static void lend(struct shared_group *group, struct member *member, struct delivery *delivery)
{
    list_remove(&member->in_ready);
    struct lease *lease = account_alloc(sizeof *lease);
    *lease = (struct lease){
        .task.run = member_lease_arrived,
        .member = member,
        .message = delivery->message,
        .number = group->next,
        .stored_key = delivery->logged ? group->key : 0,
    };
    REACTOR_TRACE("lease", "to client \"%.*s\"", SPAN_ARGUMENTS(member->who.client_id));
    delivery->is_leased = true;
    group->lease_count++;
    member->lease_count++;
    update_readiness(member);
    event_loop_post(member->session_owner->loop, &lease->task);
}

/* Finds a member for the message. Access rules may let only some members read it, so there are four
 * cases. If a ready member may read it, that one gets it. If a busy one may, this returns false and
 * the group waits. If only an offline one may, the message stays queued and is passed over. If none
 * may, the first in line gets it anyway, and its session drops it and reports the loss. */
static bool place(struct shared_group *group, struct delivery *delivery)
{
    const struct span topic = delivery->message->topic;
    struct member *member = first_ready_reader(group, topic);
    if (member != NULL)
        lend(group, member, delivery);
    else if (has_reader(group, &group->online, topic))
        return false;
    else if (delivery->qos > 0 && has_reader(group, &group->away, topic))
        group->has_passed_over = true;
    else
        lend(group, CONTAINER_OF(group->ready.next, struct member, in_ready), delivery);
    return true;
}

/* Lends out messages for as long as there are both messages and ready members. */
static void dispatch(struct shared_group *group)
{
    if (group->next < group->queue.first)
        group->next = group->queue.first;
    const uint64_t end_of_turn = group->next + DISPATCH_STEPS_PER_TURN;
    for (; group->next < group->queue.end && !list_is_empty(&group->ready); group->next++) {
        if (group->next == end_of_turn) {
            worker_wait(group->worker, &group->waiter);
            worker_wake(group->worker);
            return;
        }
        struct delivery *delivery = queue_at(&group->queue, group->next);
        if (delivery->message == NULL || delivery->is_leased)
            continue;
        if (!delivery_is_committed(delivery)) {
            worker_wait(group->worker, &group->waiter);
            return;
        }
        if (!place(group, delivery))
            return;
    }
}

static void remove_expired(struct sweep *sweep, uint64_t number)
{
    remove_delivery(CONTAINER_OF(sweep, struct shared_group, sweep), number);
}

static bool sweep_step(struct sweep *sweep, uint64_t now)
{
    struct shared_group *group = CONTAINER_OF(sweep, struct shared_group, sweep);
    const bool is_done = sweep_queue(sweep, &group->queue, now, remove_expired);
    dispatch(group); /* it may have been waiting for a member that could read one of those */
    return is_done;
}

/* Logs the 1st, the 2nd, the 4th, the 8th and so on. */
static void note_drop(struct shared_group *group, const struct message *message)
{
    const uint64_t count = ++group->drop_count;
    const char *cause = group->is_full ? "its queue is full" : "--max-memory is reached";
    worker_count_drop(group->worker, (struct drop){group->name, group->link.hash, 1, cause});
    worker_count(group->worker, COUNT_RETAINED_DROPPED_BY_GROUPS, message->retain);
    if ((count & (count - 1)) == 0)
        log_limited(REACTOR_LOG_WARNING, "",
                    "group \"%.*s\": %" PRIu64 " messages dropped so far; the latest because %s",
                    SPAN_ARGUMENTS(group->name), count, cause);
}

/* A client's QoS 1 or 2 message is always taken, even by a full group. Its loop accepted it before
 * it knew that the group was full, and is going to acknowledge it. */
void shared_group_offer(struct shared_group *group, struct publication *publication)
{
    struct worker *worker = group->worker;
    struct message *message = publication->message;
    if (group->is_retired || (message->qos == 0 && list_is_empty(&group->online)))
        return;
    if ((message->qos == 0 || message->is_expendable) &&
        (group->is_full || worker_is_out_of_memory(worker))) {
        note_drop(group, message);
        return;
    }
    queue_push(&group->queue, message, (struct delivery_options){.qos = message->qos});
    worker_count(worker, COUNT_QUEUED, 1);
    group->message_count++;
    REACTOR_TRACE("queue", "group \"%.*s\": takes \"%.*s\"", SPAN_ARGUMENTS(group->name),
                  SPAN_ARGUMENTS(message->topic));
    sweep_expect(&group->sweep, message->expires_at);
    persist_place_newest(worker, group->key, &group->queue, false, &publication->placements);
    update_fullness(group);
    dispatch(group);
}

static void admit(struct member *member)
{
    struct worker *worker = member->group_owner;
    struct shared_group *group = shared_group_open(worker, member->name);
    member->group = group;
    group->member_count++;
    list_init(&member->in_ready);
    list_init(&member->in_group);
    if (member->is_stored && group->key == 0) {
        group->key = persist_new_key(worker);
        persist_group(worker, group->key, group->name);
    }
}

void shared_group_set_credit(struct member *member, uint32_t credit)
{
    if (member->group == NULL)
        admit(member);
    struct shared_group *group = member->group;
    member->credit = credit;
    list_remove(&member->in_group);
    if (!member->has_left)
        list_append(credit > 0 ? &group->online : &group->away, &member->in_group);
    update_readiness(member);
    /* This member may be the one that a passed-over message was waiting for. So start again. */
    if (group->has_passed_over) {
        group->has_passed_over = false;
        group->next = group->queue.first;
    }
    dispatch(group);
}

static void free_if_gone(struct member *member)
{
    struct shared_group *group = member->group;
    if (!member->has_left || member->lease_count > 0)
        return;
    account_free(member);
    if (--group->member_count == 0)
        end_group(group);
}

void shared_group_remove(struct member *member)
{
    member->has_left = true;
    shared_group_set_credit(member, 0);
    free_if_gone(member);
}

void shared_group_lease_ended(struct lease *lease)
{
    struct member *member = lease->member;
    struct shared_group *group = member->group;
    REACTOR_TRACE("lease", "%s by client \"%.*s\"",
                  lease->outcome == LEASE_DONE ? "done" : "returned",
                  SPAN_ARGUMENTS(member->who.client_id));
    if (lease->outcome == LEASE_DONE) {
        remove_delivery(group, lease->number);
    } else {
        queue_at(&group->queue, lease->number)->is_leased = false;
        if (lease->number < group->next)
            group->next = lease->number;
    }
    account_free(lease);
    group->lease_count--;
    member->lease_count--;
    update_readiness(member);
    dispatch(group);
    free_if_gone(member);
}

void shared_group_retire(struct shared_group *group)
{
    group->is_retired = true;
    update_fullness(group);
}

void shared_group_review(struct shared_group *group)
{
    if (group->member_count == 0) {
        end_group(group);
        return;
    }
    for (uint64_t number = group->queue.first; number < group->queue.end; number++)
        group->message_count += queue_at(&group->queue, number)->message != NULL;
    update_fullness(group);
    sweep_expect(&group->sweep, clock_now_ms()); /* the first pass finds the real times */
}

#include "core/session/shared_group.h"

#include "base/account.h"
#include "base/hash.h"
#include "codec/topic.h"
#include "core/session/backpressure.h"
#include "core/session/member.h"
#include "core/shard/authorize.h"
#include "core/shard/broker.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#include <inttypes.h>

enum {
    SWEEP_INTERVAL_MS = 1000,
    DISPATCH_STEPS_PER_TURN = 1024,
};

static void dispatch(struct group *group);
static void sweep(struct timer *timer);

static void resume_dispatch(struct waiter *waiter)
{
    dispatch(CONTAINER_OF(waiter, struct group, waiter));
}

static struct group *new_group(struct worker *worker, struct span name)
{
    struct group *group = account_alloc_zeroed(sizeof *group + name.length);
    uint8_t *text = (uint8_t *)(group + 1);
    struct span share_name;
    group->worker = worker;
    group->name = span_copy(&text, name);
    topic_split_shared(group->name, &share_name, &group->full.filter);
    group->subscription =
        subscriptions_add(&worker->subscriptions, SUBSCRIPTION_GROUP, NULL, group->full.filter);
    group->subscription->group = group;
    group->waiter.resume = resume_dispatch;
    group->sweep.run = sweep;
    list_init(&group->waiter.link);
    list_init(&group->ready);
    list_init(&group->online);
    list_init(&group->away);
    table_insert(&worker->groups, &group->link, hash_bytes(0, name));
    return group;
}

struct group *group_open(struct worker *worker, struct span name)
{
    struct table_link *link = table_first(&worker->groups, hash_bytes(0, name));
    for (; link != NULL; link = table_next(link)) {
        struct group *group = CONTAINER_OF(link, struct group, link);
        if (span_equals(group->name, name))
            return group;
    }
    return new_group(worker, name);
}

static void set_full(struct group *group, bool is_full)
{
    if (is_full == group->is_full)
        return;
    group->is_full = is_full;
    if (is_full) {
        full_groups_add(&group->worker->broker->full_groups, &group->full);
        event_loop_schedule(group->worker->loop, &group->sweep, SWEEP_INTERVAL_MS);
    } else {
        full_groups_remove(&group->worker->broker->full_groups, &group->full);
        event_loop_cancel(group->worker->loop, &group->sweep);
    }
}

static void update_fullness(struct group *group)
{
    const struct limits *limits = group->worker->limits;
    const uint64_t slack = group->is_full ? pressure_step(limits) : 0;
    set_full(group,
             !group->is_retired && queue_bytes(&group->queue) + slack >= limits->queue_bytes);
}

/* A shared subscription ends with its last member, and so do its messages (section 4.8.2). */
static void end_group(struct group *group)
{
    struct worker *worker = group->worker;
    const size_t count = queue_clear(&group->queue);
    worker_count(worker, COUNT_QUEUED, -(int64_t)count);
    if (count > 0 && !worker->stopping) {
        worker_count(worker, COUNT_DROPPED, (int64_t)count);
        reactor_log("group \"%.*s\": %zu messages dropped because its last member has left",
                    SPAN_ARGUMENTS(group->name), count);
    }
    if (worker_stores(worker, group->key))
        store_end_queue(worker->store, group->key);
    set_full(group, false);
    list_remove(&group->waiter.link);
    subscriptions_remove(&worker->subscriptions, group->subscription);
    table_remove(&worker->groups, &group->link);
    account_free(group);
}

static void remove_entry(struct group *group, uint64_t number)
{
    if (queue_at(&group->queue, number)->logged && worker_stores(group->worker, group->key))
        store_remove_entry(group->worker->store, group->key, number);
    queue_remove(&group->queue, number);
    worker_count(group->worker, COUNT_QUEUED, -1);
    update_fullness(group);
}

/* Puts a member that has room at the back of the line, unless it is in line already. */
static void update_readiness(struct member *member)
{
    if (member->lease_count >= member->room)
        list_remove(&member->in_ready);
    else if (list_is_empty(&member->in_ready))
        list_append(&member->group->ready, &member->in_ready);
}

/* The first in line that the ACL lets read the topic, or NULL. */
static struct member *first_ready_reader(const struct group *group, struct span topic)
{
    for (struct list *link = group->ready.next; link != &group->ready; link = link->next) {
        struct member *member = CONTAINER_OF(link, struct member, in_ready);
        if (permit_read_by_rules(group->worker, member->who, topic))
            return member;
    }
    return NULL;
}

/* `members` is the group's `online` or `away`. */
static bool has_reader(const struct group *group, const struct list *members, struct span topic)
{
    for (const struct list *link = members->next; link != members; link = link->next) {
        const struct member *member = CONTAINER_OF(link, struct member, in_group);
        if (permit_read_by_rules(group->worker, member->who, topic))
            return true;
    }
    return false;
}

static void lend(struct group *group, struct member *member, struct delivery *delivery)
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
    delivery->sent = true;
    member->lease_count++;
    update_readiness(member);
    event_loop_post(member->session_home->loop, &lease->task);
}

/* Returns false if the message must wait for a member that is busy. It is passed over if only an
 * absent member may read it. If none may, the first in line gets it, and drops it with a report. */
static bool place(struct group *group, struct delivery *delivery)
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

static void dispatch(struct group *group)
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
        if (delivery->message == NULL || delivery->sent)
            continue;
        if (!delivery_is_committed(delivery)) {
            worker_wait(group->worker, &group->waiter);
            return;
        }
        if (!place(group, delivery))
            return;
    }
}

/* A group with no member online may fill up with messages that nobody would be sent. */
static void remove_expired(struct group *group)
{
    const struct queue *queue = &group->queue;
    while (queue_front_has_expired(queue) && delivery_is_committed(queue_at(queue, queue->first))) {
        worker_count(group->worker, COUNT_MESSAGES_EXPIRED, 1);
        remove_entry(group, queue->first);
    }
}

/* A full group is offered nothing, so no offer would ever find that its messages have expired. */
static void sweep(struct timer *timer)
{
    struct group *group = CONTAINER_OF(timer, struct group, sweep);
    event_loop_schedule(group->worker->loop, timer, SWEEP_INTERVAL_MS);
    remove_expired(group);
}

/* Logs the first, and then ever more rarely. */
static void note_drop(struct group *group)
{
    const uint64_t count = ++group->drop_count;
    worker_count(group->worker, COUNT_DROPPED, 1);
    if ((count & (count - 1)) == 0)
        reactor_log("group \"%.*s\": %" PRIu64 " messages dropped so far; the latest because %s",
                    SPAN_ARGUMENTS(group->name), count,
                    group->is_full ? "its queue is full" : "--max-memory is reached");
}

/* A client's QoS 1 or 2 is always taken: it was let in before the group was known to be full. */
void group_offer(struct group *group, struct publication *publication)
{
    struct worker *worker = group->worker;
    struct message *message = publication->message;
    remove_expired(group);
    if (group->is_retired || (message->qos == 0 && list_is_empty(&group->online)))
        return;
    if ((message->qos == 0 || message->is_expendable) &&
        (group->is_full || worker_is_out_of_memory(worker))) {
        note_drop(group);
        return;
    }
    queue_push(&group->queue, message, (struct terms){.qos = message->qos});
    worker_count(worker, COUNT_QUEUED, 1);
    if (message->qos > 0 && worker_stores(worker, group->key))
        entries_add_newest(&publication->entries, group->key, &group->queue);
    update_fullness(group);
    dispatch(group);
}

static void admit(struct member *member)
{
    struct worker *worker = member->group_home;
    struct group *group = group_open(worker, member->name);
    member->group = group;
    group->member_count++;
    list_init(&member->in_ready);
    list_init(&member->in_group);
    if (member->is_stored && group->key == 0 && worker->store != NULL) {
        group->key = broker_new_id(worker->broker);
        store_put_queue(
            worker->store,
            &(struct store_queue){.key = group->key, .is_group = true, .name = group->name});
    }
}

void group_set_room(struct member *member, uint32_t room)
{
    if (member->group == NULL)
        admit(member);
    struct group *group = member->group;
    member->room = room;
    list_remove(&member->in_group);
    if (!member->has_left)
        list_append(room > 0 ? &group->online : &group->away, &member->in_group);
    update_readiness(member);
    if (group->has_passed_over) { /* who may read what has changed: look at them all again */
        group->has_passed_over = false;
        group->next = group->queue.first;
    }
    dispatch(group);
}

static void free_if_gone(struct member *member)
{
    struct group *group = member->group;
    if (!member->has_left || member->lease_count > 0)
        return;
    account_free(member);
    if (--group->member_count == 0)
        end_group(group);
}

void group_remove(struct member *member)
{
    member->has_left = true;
    group_set_room(member, 0);
    free_if_gone(member);
}

void group_lease_ended(struct lease *lease)
{
    struct member *member = lease->member;
    struct group *group = member->group;
    if (lease->outcome == LEASE_DONE) {
        remove_entry(group, lease->number);
    } else {
        queue_at(&group->queue, lease->number)->sent = false;
        if (lease->number < group->next)
            group->next = lease->number;
    }
    account_free(lease);
    member->lease_count--;
    update_readiness(member);
    dispatch(group);
    free_if_gone(member);
}

void group_retire(struct group *group)
{
    group->is_retired = true;
    update_fullness(group);
}

void group_review(struct group *group)
{
    if (group->member_count == 0)
        end_group(group);
    else
        update_fullness(group);
}

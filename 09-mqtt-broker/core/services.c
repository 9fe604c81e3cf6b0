/* What a feature can ask the core to do for it (include/broker.h). */
#include "core/protocol/closing.h"
#include "core/protocol/publish.h"
#include "core/routing/route.h"
#include "core/session/backpressure.h"
#include "core/session/session_lifecycle.h"
#include "core/session/shared_group.h"
#include "core/shard/broker.h"
#include "core/shard/call_throttle.h"
#include "reactor/memory.h"

#include <errno.h>
#include <stdlib.h>

/* A call whose caller has yet to be told the result. */
struct awaited_call {
    struct waiter waiter;
    struct worker *worker;
    struct ack_condition condition;
    bool may_be_throttled;
    void (*done)(void *context, int result);
    void *context;
};

static void check_call(struct waiter *waiter)
{
    struct awaited_call *call = CONTAINER_OF(waiter, struct awaited_call, waiter);
    const bool is_met = ack_condition_is_met(call->worker, call->condition);
    if (is_met) /* it must stay met, even if the store has gone by the time that a throttle ends */
        call->condition = (struct ack_condition){0};
    const bool may_yet_be_met = call->condition.pending || persist_is_on(call->worker);
    if (!is_met && may_yet_be_met) {
        worker_wait(call->worker, waiter);
        return;
    }
    if (call->may_be_throttled && call_throttle_holds(call->worker, waiter))
        return;
    call->done(call->context, is_met ? 0 : -ESHUTDOWN);
    free(call);
}

static void await_call(struct awaited_call wanted)
{
    struct awaited_call *call = reactor_alloc(sizeof *call);
    *call = wanted;
    call->waiter.resume = check_call;
    list_init(&call->waiter.link);
    ack_condition_follow(&call->condition);
    worker_wait(call->worker, &call->waiter);
    worker_resume_waiters(call->worker); /* the condition may be met already */
}

bool broker_has_room_for(struct broker *broker, struct event_loop *loop,
                         const struct message_content *content)
{
    return publish_has_room_for(broker_worker_on(broker, loop), content);
}

int broker_publish(struct broker *broker, struct event_loop *loop, struct message_content content,
                   void (*done)(void *context, int result), void *context)
{
    struct awaited_call publish = {.worker = broker_worker_on(broker, loop),
                                   .may_be_throttled = content.qos > 0,
                                   .done = done,
                                   .context = context};
    if (publish.worker->stopping)
        return -ESHUTDOWN;
    if (content.qos > 0 && full_groups_match(&broker->full_groups, content.topic))
        return -ENOBUFS;
    struct message view;
    message_begin_view(&view, &content);
    struct publication publication = {.message = &view,
                                      .source = call_throttle_source(publish.worker)};
    const bool is_routed = route_publish(publish.worker, &publication, NULL, &publish.condition);
    message_end_view(&view);
    if (!is_routed)
        return -ENOBUFS;
    await_call(publish);
    return 0;
}

/* NULL for an internal client too, which is not the program's to deal with. */
static struct session *find_session(struct worker *worker, struct span client_id)
{
    return authorize_is_internal(worker, client_id) ? NULL : session_find(worker, client_id);
}

static int check_send(const struct session *session, const struct message_content *content)
{
    if (session == NULL)
        return -ENOENT;
    if (!session_may_read(session, content->topic))
        return -EACCES;
    if (session->connection == NULL && content->qos == 0)
        return -ENOTCONN;
    return backpressure_has_room(session, content->qos) ? 0 : -ENOBUFS;
}

int broker_send(struct broker *broker, struct span client_id, struct message_content content,
                void (*done)(void *context, int result), void *context)
{
    struct worker *worker = broker_owner_of(broker, client_id);
    struct session *session = find_session(worker, client_id);
    const int result = worker->stopping ? -ESHUTDOWN : check_send(session, &content);
    if (result < 0)
        return result;
    struct message view;
    message_begin_view(&view, &content);
    const struct ack_condition condition = route_to_session(session, &view);
    message_end_view(&view);
    await_call((struct awaited_call){
        .worker = worker, .condition = condition, .done = done, .context = context});
    return 0;
}

int broker_disconnect(struct broker *broker, struct span client_id)
{
    const struct session *session = find_session(broker_owner_of(broker, client_id), client_id);
    if (session == NULL || session->connection == NULL)
        return -ENOTCONN;
    connection_drain_and_close(
        session->connection,
        (struct fault){REASON_ADMINISTRATIVE_ACTION, "disconnected by an administrator"});
    return 0;
}

int broker_delete_session(struct broker *broker, struct span client_id,
                          void (*done)(void *context, int result), void *context)
{
    struct worker *worker = broker_owner_of(broker, client_id);
    if (worker->stopping)
        return -ESHUTDOWN;
    if (authorize_is_internal(worker, client_id))
        return -EPERM;
    if (session_find(worker, client_id) == NULL)
        return -ENOENT;
    broker_disconnect(broker, client_id);
    /* A session that does not outlive its connection has ended by now. */
    struct session *session = session_find(worker, client_id);
    if (session != NULL)
        session_end(session);
    await_call((struct awaited_call){.worker = worker,
                                     .condition = commit_barrier(worker, true),
                                     .done = done,
                                     .context = context});
    return 0;
}

void broker_count_drop(struct broker *broker, struct event_loop *loop)
{
    const struct drop drop = {
        .name = broker->internal_prefix, .count = 1, .cause = "the log gives the cause"};
    worker_count_drop(broker_worker_on(broker, loop), drop);
}

struct retirement {
    bool (*should_retire)(void *context, struct span name, bool has_messages);
    void *context;
};

static void retire_own_groups(struct worker *worker, void *context)
{
    const struct retirement *retirement = context;
    for (size_t i = 0; i < worker->groups.bucket_count; i++) {
        for (struct table_link *link = worker->groups.buckets[i]; link != NULL; link = link->next) {
            struct shared_group *group = CONTAINER_OF(link, struct shared_group, link);
            if (retirement->should_retire(retirement->context, group->name,
                                          group->queue.first < group->queue.end))
                shared_group_retire(group);
        }
    }
}

void broker_retire_groups(struct broker *broker,
                          bool (*should_retire)(void *context, struct span name, bool has_messages),
                          void *context)
{
    broker_on_each_worker_with(broker, retire_own_groups,
                               &(struct retirement){should_retire, context});
}

#include "core/protocol/subscribe.h"

#include "base/account.h"
#include "codec/decode.h"
#include "codec/topic.h"
#include "core/client/reply_queue.h"
#include "core/session/backpressure.h"
#include "core/session/member.h"
#include "core/session/retained_replay.h"
#include "core/session/sender.h"
#include "core/shard/authorize.h"
#include "reactor/memory.h"

#include <stdlib.h>

enum {
    /* Of one SUBSCRIBE, which may hold millions and must not stall the loop. */
    FILTERS_REPLAYED_AT_ONCE = 256,
};

static void count(struct session *session, const struct subscription *subscription, int change)
{
    session->subscription_count += (uint32_t)change;
    worker_count(session->worker, COUNT_SUBSCRIPTIONS, change);
    if (subscription->kind == SUBSCRIPTION_MEMBER)
        worker_count(session->worker, COUNT_SHARED_SUBSCRIPTIONS, change);
}

struct subscription *subscribe_put(struct session *session,
                                   const struct store_subscription *request)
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

static void remove_one(struct session *session, struct subscription *subscription)
{
    if (subscription->kind == SUBSCRIPTION_MEMBER)
        member_leave(subscription);
    else
        replay_cancel(subscription);
    list_remove(&subscription->in_session);
    count(session, subscription, -1);
    subscriptions_remove(&session->worker->subscriptions, subscription);
}

void subscribe_remove_all(struct session *session)
{
    while (!list_is_empty(&session->subscriptions))
        remove_one(session, CONTAINER_OF(list_pop(&session->subscriptions), struct subscription,
                                         in_session));
}

static struct fault check_request(const struct session *session, struct span filter, bool is_new)
{
    const struct worker *worker = session->worker;
    const bool is_limited = is_new && !session->connection->is_trusted;
    if (is_limited && session->subscription_count >= worker->limits->subscriptions)
        return (struct fault){REASON_QUOTA_EXCEEDED, "--max-subscriptions is reached"};
    if (is_limited && worker_is_out_of_memory(worker))
        return (struct fault){REASON_QUOTA_EXCEEDED, "--max-memory is reached"};
    return permit_subscribe(session, filter);
}

/* [MQTT-3.3.1-9, MQTT-3.3.1-10, MQTT-3.3.1-11] */
static bool wants_retained(const struct subscription *subscription, bool is_new)
{
    return subscription->kind == SUBSCRIPTION_OWN &&
           !(subscription->options & SUBSCRIBE_RETAINED_NEVER) &&
           (is_new || !(subscription->options & SUBSCRIBE_RETAINED_IF_NEW));
}

/* Returns the filter's code for the SUBACK. A first slice of retained messages that is queued at
 * once comes before every later publish, and is on the disk before the SUBACK. */
static uint8_t subscribe_one(struct connection *connection,
                             const struct store_subscription *request, bool replays_at_once)
{
    struct session *session = connection->session;
    struct worker *worker = session->worker;
    const bool is_new = !subscriptions_find(&worker->subscriptions, session, request->filter);
    const struct fault fault = check_request(session, request->filter, is_new);
    if (fault.rule != NULL) {
        connection_note_refusal(connection, PACKET_SUBSCRIBE, request->filter, fault.rule);
        /* Version 3.1 says to acknowledge a SUBSCRIBE that is not authorised (its section 3.8). */
        if (connection->version == MQTT_3_1 && fault.reason == REASON_NOT_AUTHORIZED)
            return request->options & SUBSCRIBE_QOS;
        return (uint8_t)fault.reason;
    }
    struct subscription *subscription = subscribe_put(session, request);
    if (worker_stores(worker, session->key))
        store_subscribe(worker->store, session->key, request);
    if (wants_retained(subscription, is_new)) {
        replay_start(subscription, request->filter);
        if (replays_at_once && !pressure_is_high(session))
            replay_queue_slice(subscription);
    }
    return request->options & SUBSCRIBE_QOS;
}

static uint8_t unsubscribe_one(struct session *session, struct span filter)
{
    struct worker *worker = session->worker;
    struct subscription *subscription = subscriptions_find(&worker->subscriptions, session, filter);
    if (subscription == NULL)
        return REASON_NO_SUBSCRIPTION;
    /* The record comes first: leaving may end a group, and that must not be logged alone. */
    if (worker_stores(worker, session->key))
        store_unsubscribe(worker->store, session->key, filter);
    remove_one(session, subscription);
    return REASON_SUCCESS;
}

/* The barrier waits for the disk, and for the loops that are home to groups just joined. */
static void acknowledge(struct connection *connection, enum packet_type type, uint16_t id,
                        struct span codes)
{
    const struct control_packet answer = {.type = type, .id = id, .codes = codes};
    backlog_reply(connection, &answer,
                  commit_barrier(connection->worker, connection->session->key != 0));
}

void subscribe_receive(struct connection *connection, const struct packet *packet)
{
    struct filter_list list = packet->list;
    uint8_t *codes = reactor_alloc(list.count);
    bool any_refused = false;
    for (size_t i = 0; i < list.count; i++) {
        struct store_subscription request = {.identifier = list.subscription_id};
        request.filter = decode_next_filter(&list, &request.options);
        if (connection->is_trusted) /* the bridge passes RETAIN on, which 3.1.1 cannot ask for */
            request.options |= SUBSCRIBE_RETAIN_AS_PUBLISHED;
        codes[i] = subscribe_one(connection, &request, i < FILTERS_REPLAYED_AT_ONCE);
        any_refused |= codes[i] >= REASON_UNSPECIFIED;
    }
    if (any_refused && connection->version == MQTT_3_1) {
        connection_close(connection, (struct fault){REASON_NOT_AUTHORIZED,
                                                    "version 3.1 has no SUBACK that says no"});
    } else {
        acknowledge(connection, PACKET_SUBACK, packet->id, (struct span){codes, list.count});
        sender_pump(connection->session);
    }
    free(codes);
}

void subscribe_receive_unsubscribe(struct connection *connection, const struct packet *packet)
{
    struct filter_list list = packet->list;
    uint8_t *codes = reactor_alloc(list.count);
    for (size_t i = 0; i < list.count; i++)
        codes[i] = unsubscribe_one(connection->session, decode_next_filter(&list, NULL));
    acknowledge(connection, PACKET_UNSUBACK, packet->id, (struct span){codes, list.count});
    free(codes);
}

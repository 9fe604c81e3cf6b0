#include "core/protocol/subscribe.h"

#include "codec/decode.h"
#include "core/client/reply_queue.h"
#include "core/session/backpressure.h"
#include "core/session/retained_replay.h"
#include "core/session/sender.h"
#include "core/session/session_subscriptions.h"
#include "core/shard/upcalls.h"
#include "reactor/memory.h"

#include <stdlib.h>

enum {
    /* One SUBSCRIBE may hold very many filters. Only this many get their first retained messages at
     * once, so that it cannot stall the loop. The rest get theirs as the client reads. */
    FILTERS_REPLAYED_AT_ONCE = 256,
};

static struct fault check_request(const struct session *session, struct span filter, bool is_new)
{
    const struct worker *worker = session->worker;
    const bool is_limited = is_new && !session->connection->policy->is_internal;
    if (is_limited && session->subscription_count >= worker->limits->subscriptions)
        return (struct fault){REASON_QUOTA_EXCEEDED, "--max-subscriptions is reached"};
    if (is_limited && worker_is_out_of_memory(worker))
        return (struct fault){REASON_QUOTA_EXCEEDED, "--max-memory is reached"};
    return authorize_subscribe(worker, session_identity(session), filter);
}

/* A version 5 client chooses when it wants them [MQTT-3.3.1-9, MQTT-3.3.1-10, MQTT-3.3.1-11] */
static bool wants_retained(const struct subscription *subscription, bool is_new)
{
    return subscription->kind == SUBSCRIPTION_OWN &&
           !(subscription->options & SUBSCRIBE_RETAINED_NEVER) &&
           (is_new || !(subscription->options & SUBSCRIBE_RETAINED_IF_NEW));
}

/* Returns the filter's code for the SUBACK. With `replays_at_once`, the first slice of its retained
 * messages is queued now. That puts them ahead of every later publish, and on the disk before the
 * SUBACK goes out. */
static uint8_t subscribe_one(struct connection *connection,
                             const struct subscription_request *request, bool replays_at_once)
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
    struct subscription *subscription = session_subscribe(session, request);
    persist_subscribe(worker, session->key, request);
    if (wants_retained(subscription, is_new)) {
        retained_replay_start(subscription, request->filter);
        if (replays_at_once && !backpressure_is_high(session))
            retained_replay_queue_slice(subscription);
    }
    return request->options & SUBSCRIBE_QOS;
}

static uint8_t unsubscribe_one(struct session *session, struct span filter)
{
    struct worker *worker = session->worker;
    struct subscription *subscription = subscriptions_find(&worker->subscriptions, session, filter);
    if (subscription == NULL)
        return REASON_NO_SUBSCRIPTION;
    /* This record comes first. If the session is a shared group's last member, leaving ends that
     * group. A crash between the two records must not leave a member whose group has gone. */
    persist_unsubscribe(worker, session->key, filter);
    session_unsubscribe(session, subscription);
    return REASON_SUCCESS;
}

/* The barrier makes the answer wait for the disk, and for any shared group that the client has just
 * joined or left. */
static void acknowledge(struct connection *connection, enum packet_type type, uint16_t id,
                        struct span codes)
{
    const struct control_packet answer = {.type = type, .id = id, .codes = codes};
    reply_send(connection, &answer,
               commit_barrier(connection->worker, connection->session->key != 0));
}

void subscribe_receive(struct connection *connection, const struct packet *packet)
{
    struct filter_list list = packet->list;
    uint8_t *codes = reactor_alloc(list.count);
    bool any_refused = false;
    for (size_t i = 0; i < list.count; i++) {
        struct subscription_request request = {.identifier = list.subscription_id};
        request.filter = decode_next_filter(&list, &request.options);
        if (connection->policy->keeps_retain)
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

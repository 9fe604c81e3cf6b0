#include "core/protocol/subscribe.h"

#include "base/account.h"
#include "codec/decode.h"
#include "core/client/connection_log.h"
#include "core/client/waiting.h"
#include "core/protocol/defer.h"
#include "core/routing/match.h"
#include "core/session/retained_replay.h"
#include "core/session/sender.h"
#include "core/session/session_subscriptions.h"
#include "core/shard/upcalls.h"

enum {
    /* One SUBSCRIBE may hold very many filters. Only this many get their first retained messages at
     * once, so that it cannot stall the loop. The rest get theirs as the client reads. */
    FILTERS_REPLAYED_AT_ONCE = 256,
    FILTERS_PER_SLICE = 1024,
};

/* One SUBSCRIBE or UNSUBSCRIBE, and how far it has got. */
struct filter_job {
    enum packet_type type;
    uint16_t id;
    bool any_refused;
    struct filter_list list; /* its filters are those not yet done */
    size_t done;
    size_t size;
    uint8_t codes[]; /* one for each filter, and after them a copy of the filters */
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
        if (replays_at_once && retained_replay_has_room(session))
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

static uint8_t do_next_filter(struct connection *connection, struct filter_job *job)
{
    if (job->type == PACKET_UNSUBSCRIBE)
        return unsubscribe_one(connection->session, decode_next_filter(&job->list, NULL));
    struct subscription_request request = {.identifier = job->list.subscription_id};
    request.filter = decode_next_filter(&job->list, &request.options);
    /* A bridge needs these two, and in version 3 it has no other way to ask. Without the first, its
     * own messages would come back to it, and it would forward them again, for ever. */
    if (connection->is_bridge)
        request.options |= SUBSCRIBE_NO_LOCAL | SUBSCRIBE_RETAIN_AS_PUBLISHED;
    const uint8_t code = subscribe_one(connection, &request, job->done < FILTERS_REPLAYED_AT_ONCE);
    job->any_refused |= code >= REASON_UNSPECIFIED;
    return code;
}

/* Returns true if no filter is left. */
static bool do_slice(struct connection *connection, struct filter_job *job)
{
    size_t count = 0;
    for (; count < FILTERS_PER_SLICE && job->done < job->list.count; count++, job->done++)
        job->codes[job->done] = do_next_filter(connection, job);
    defer_charge(connection, count * (WORK_PER_SLICE / FILTERS_PER_SLICE));
    return job->done == job->list.count;
}

/* The barrier makes the answer wait for the disk, and for any shared group that the client has just
 * joined or left. This frees the job. */
static void finish(struct connection *connection, struct filter_job *job)
{
    const struct control_packet answer = {
        .type = job->type == PACKET_SUBSCRIBE ? PACKET_SUBACK : PACKET_UNSUBACK,
        .id = job->id,
        .codes = {job->codes, job->list.count},
    };
    if (job->any_refused && connection->version == MQTT_3_1) {
        connection_close(connection, (struct fault){REASON_NOT_AUTHORIZED,
                                                    "version 3.1 has no SUBACK that says no"});
    } else {
        reply_send(connection, &answer,
                   commit_barrier(connection->worker, connection->session->key != 0));
        sender_pump(connection->session);
    }
    account_free(job);
}

void subscribe_receive(struct connection *connection, const struct packet *packet)
{
    const struct filter_list *list = &packet->list;
    const size_t size = sizeof(struct filter_job) + list->count + list->filters.length;
    struct filter_job *job = account_alloc(size);
    *job = (struct filter_job){.type = packet->type, .id = packet->id, .list = *list, .size = size};
    uint8_t *copy = job->codes + list->count;
    job->list.filters = span_copy(&copy, list->filters);
    if (do_slice(connection, job)) {
        finish(connection, job);
        return;
    }
    waiting_of(connection)->filter_job = job;
    reply_hold_deliveries(connection, true);
}

void subscribe_continue(struct connection *connection)
{
    struct filter_job *job = connection->waiting->filter_job;
    if (!do_slice(connection, job))
        return;
    connection->waiting->filter_job = NULL;
    reply_hold_deliveries(connection, false);
    finish(connection, job);
}

size_t subscribe_job_size(const struct connection *connection)
{
    const struct waiting *waiting = connection->waiting;
    return waiting != NULL && waiting->filter_job != NULL ? waiting->filter_job->size : 0;
}

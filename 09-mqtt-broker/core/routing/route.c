#include "core/routing/route.h"

#include "base/account.h"
#include "base/log_limit.h"
#include "codec/topic.h"
#include "core/routing/mailbox.h"
#include "core/routing/match.h"
#include "core/routing/retained_expiry.h"
#include "core/session/sender.h"
#include "core/shard/broker.h"
#include "core/shard/upcalls.h"
#include "reactor/log.h"

/* The record is appended under the table's lock. So if two loops retain the same topic at once, the
 * log and the table agree on which of them came last. */
static bool retain(struct worker *worker, struct message *message, uint64_t *position)
{
    struct retained *retained = &worker->broker->retained;
    lock_acquire(&retained->lock);
    bool fits = retained_put(retained, message, worker->limits->retained_bytes);
    if (!fits) { /* expired messages may be what fills the table */
        retained_expiry_make_room(worker);
        fits = retained_put(retained, message, worker->limits->retained_bytes);
    }
    if (fits)
        *position = persist_retained(worker, message);
    lock_release(&retained->lock);
    if (fits)
        REACTOR_TRACE("retain", "\"%.*s\": %s", SPAN_ARGUMENTS(message->topic),
                      message->payload.length > 0 ? "kept" : "removed");
    if (fits && message->expires_at != 0)
        retained_expiry_expect(worker, message->expires_at);
    return fits;
}

/* Returns false if the message is to be retained, and there is no room for that. */
static bool stamp_and_retain(struct worker *worker, struct message *message,
                             struct ack_condition *condition)
{
    worker_assert_not_routing(worker);
    *condition = (struct ack_condition){0};
    message->serial = ++worker->last_serial;
    return !message->retain || retain(worker, message, &condition->position);
}

static void deliver(struct worker *worker, struct publication *publication,
                    const struct commit_extras *extras, struct ack_condition *condition)
{
    struct message *message = publication->message;
    match_and_offer(worker, publication);
    const struct recipients others = mailbox_recipients(worker, message->topic, message->retain);

    /* With no other loop and no disk to wait for, or nothing to promise, it needs no commit. */
    const bool may_have_to_wait = others.count > 0 || persist_is_on(worker);
    if (may_have_to_wait && (message->qos > 0 || extras != NULL)) {
        const struct publish_commit commit = {
            .message = message,
            .placements = publication->placements,
            .extras = extras,
            .other_loops = others.count,
            .retained_position = condition->position,
        };
        *condition = commit_publish(worker, &commit);
    }
    for (uint32_t i = 0; i < others.count; i++)
        mailbox_send(worker, others.loops[i], publication, condition->pending);
}

bool route_publish(struct worker *worker, struct publication *publication,
                   const struct commit_extras *extras, struct ack_condition *condition)
{
    if (!stamp_and_retain(worker, publication->message, condition))
        return false;
    deliver(worker, publication, extras, condition);
    return true;
}

void route_internal_publish(struct worker *worker, struct message_content content,
                            const struct commit_extras *extras)
{
    /* A delayed message was acknowledged to its publisher, so it alone must not be dropped. */
    const bool is_expendable = extras == NULL || extras->ends_delay_id == 0;
    if (is_expendable && content.retain && content.payload.length > 0 &&
        !topic_is_system(content.topic) && worker_reserve_memory(worker) <= 0) {
        reactor_log_at(REACTOR_LOG_WARNING,
                       "\"%.*s\" is delivered but not retained: --max-memory is reached",
                       SPAN_ARGUMENTS(content.topic));
        content.retain = false;
    }
    struct message view;
    message_begin_view(&view, &content);
    view.is_expendable = is_expendable;
    struct ack_condition condition;
    if (!stamp_and_retain(worker, &view, &condition))
        log_limited(REACTOR_LOG_WARNING, "",
                    "\"%.*s\" is delivered but not retained: --max-retained-bytes is reached",
                    SPAN_ARGUMENTS(view.topic));
    deliver(worker, &(struct publication){.message = &view}, extras, &condition);
    message_end_view(&view);
}

struct ack_condition route_to_session(struct session *session, struct message *message)
{
    struct worker *worker = session->worker;
    struct publication publication = {.message = message};
    struct ack_condition condition;
    stamp_and_retain(worker, message, &condition);
    sender_offer(session, &publication, (struct delivery_options){.qos = message->qos});
    if (message->qos == 0 || !persist_is_on(worker))
        return condition;
    return commit_publish(
        worker, &(struct publish_commit){.message = message, .placements = publication.placements});
}

bool route_fan_out_fits(struct worker *worker, struct span topic, int64_t room)
{
    /* A delivery takes less than its subscription. So with more free than in use, any
     * number fit. */
    if (room <= 0 || (uint64_t)room > account_used())
        return room > 0;
    uint64_t subscribers = match_count(worker, topic);
    const struct recipients others = mailbox_recipients(worker, topic, false);
    for (uint32_t i = 0; i < others.count; i++)
        subscribers += others.loops[i].subscribers;
    return subscribers * MEMORY_PER_DELIVERY < (uint64_t)room;
}

bool route_may_have_audience(struct worker *worker, struct span topic)
{
    worker_assert_not_routing(worker);
    subscriptions_match(&worker->subscriptions, topic);
    return worker->subscriptions.match_count > 0 ||
           mailbox_recipients(worker, topic, false).count > 0;
}

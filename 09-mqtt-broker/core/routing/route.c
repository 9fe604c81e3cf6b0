#include "core/routing/route.h"

#include "core/session/sender.h"
#include "core/session/shared_group.h"
#include "core/shard/broker.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#include <stdlib.h>

/* A session that one or more of the matching filters belong to. */
struct target {
    struct session *session;
    struct identifiers *identifiers;
    uint8_t qos;
    bool retain;
};

struct targets {
    struct target *items;
    uint32_t count;
    uint32_t capacity;
};

static struct target *target_of(struct targets *targets, struct session *session)
{
    if (session->target_number == 0 || targets->items == NULL) {
        if (targets->count == targets->capacity) {
            targets->capacity = 2 * targets->capacity + 8;
            targets->items =
                reactor_realloc(targets->items, targets->capacity * sizeof(struct target));
        }
        targets->items[targets->count++] = (struct target){.session = session};
        session->target_number = targets->count;
    }
    return &targets->items[session->target_number - 1];
}

/* Overlapping subscriptions get one copy, at the highest QoS, with all their identifiers. */
static void merge(struct target *target, struct terms terms)
{
    if (terms.qos > target->qos)
        target->qos = terms.qos;
    target->retain |= terms.retain;
    if (terms.identifiers == NULL)
        return;
    const uint32_t count = target->identifiers != NULL ? target->identifiers->count : 0;
    target->identifiers = reactor_realloc(target->identifiers, sizeof(struct identifiers) +
                                                                   (count + 1) * sizeof(uint32_t));
    target->identifiers->values[count] = terms.identifiers->values[0];
    target->identifiers->count = count + 1;
}

static void offer_merged(struct targets *targets, struct publication *publication)
{
    for (uint32_t i = 0; i < targets->count; i++) {
        const struct target *target = &targets->items[i];
        target->session->target_number = 0;
        sender_offer(target->session, publication,
                     (struct terms){target->identifiers, target->qos, target->retain});
        free(target->identifiers);
    }
    free(targets->items);
}

void route_locally(struct worker *worker, struct publication *publication)
{
    struct subscriptions *all = &worker->subscriptions;
    struct targets targets = {0};
    subscriptions_match(all, publication->message->topic);
    for (size_t i = 0; i < all->match_count; i++) {
        const struct list *list = &all->matches[i]->subscriptions;
        for (const struct list *link = list->next; link != list; link = link->next) {
            const struct subscription *match = CONTAINER_OF(link, struct subscription, in_node);
            struct session *session = match->session;
            if (match->kind == SUBSCRIPTION_GROUP)
                group_offer(match->group, publication);
            else if ((match->options & SUBSCRIBE_NO_LOCAL) && session == publication->publisher)
                continue;
            else if (all->match_count == 1) /* a session is in one node only once */
                sender_offer(session, publication, sender_terms(match, publication->message));
            else
                merge(target_of(&targets, session), sender_terms(match, publication->message));
        }
    }
    if (targets.count > 0)
        offer_merged(&targets, publication);
}

/* Fills `chosen` with the other loops that must see the message, and returns their number. A
 * retained message goes to all of them: replay.c counts on its arrival. */
static uint32_t choose_loops(const struct worker *worker, const struct message *message,
                             struct worker **chosen)
{
    uint32_t count = 0;
    for (size_t i = 0; i < worker->broker->worker_count; i++) {
        struct worker *other = &worker->broker->workers[i];
        if (other != worker &&
            (message->retain || interest_may_match(other->subscriptions.interest, message->topic)))
            chosen[count++] = other;
    }
    return count;
}

static void deliver(struct worker *worker, struct publication *publication,
                    const struct effects *effects, struct receipt *receipt)
{
    struct message *message = publication->message;
    route_locally(worker, publication);
    const uint32_t loop_count = choose_loops(worker, message, worker->lanes.chosen);
    const bool involves_others = loop_count > 0 || worker->store != NULL;
    if (involves_others && (message->qos > 0 || effects != NULL)) {
        const struct commit commit = {
            .awaited = loop_count,
            .message = message,
            .entries = publication->entries,
            .effects = effects != NULL ? *effects : (struct effects){0},
            .position = receipt->position,
        };
        *receipt = commit_submit(worker, &commit);
    }
    for (uint32_t i = 0; i < loop_count; i++)
        lanes_send(worker, worker->lanes.chosen[i], publication, receipt->pending);
}

static bool stamp_and_retain(struct worker *worker, struct message *message,
                             struct receipt *receipt)
{
    *receipt = (struct receipt){0};
    message->serial = ++worker->last_serial;
    return !message->retain ||
           retained_put(&worker->broker->retained, message, worker->limits->retained_bytes,
                        worker->store, &receipt->position);
}

bool route_publish(struct worker *worker, struct publication *publication,
                   const struct effects *effects, struct receipt *receipt)
{
    if (!stamp_and_retain(worker, publication->message, receipt))
        return false;
    deliver(worker, publication, effects, receipt);
    return true;
}

void route_unanswered(struct worker *worker, struct message_content content,
                      const struct effects *effects)
{
    struct message view;
    message_begin_view(&view, &content);
    view.is_expendable = effects == NULL || effects->ends_delay_id == 0;
    struct receipt receipt;
    if (!stamp_and_retain(worker, &view, &receipt))
        reactor_log("\"%.*s\" is delivered but not retained: --max-retained-bytes is reached",
                    SPAN_ARGUMENTS(view.topic));
    deliver(worker, &(struct publication){.message = &view}, effects, &receipt);
    message_end_view(&view);
}

bool route_may_have_audience(struct worker *worker, struct span topic)
{
    subscriptions_match(&worker->subscriptions, topic);
    return worker->subscriptions.match_count > 0 ||
           choose_loops(worker, &(struct message){.topic = topic}, worker->lanes.chosen) > 0;
}

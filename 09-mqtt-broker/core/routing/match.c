#include "core/routing/match.h"

#include "core/session/sender.h"
#include "core/session/shared_group.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#include <stdlib.h>

/* Several of a session's filters may match one topic, as "hall/#" and "+/lamp" do. The session
 * still gets the message once. So when more than one filter matches, sessions are first gathered as
 * targets, and a session's `target_number` leads to its entry. */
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

/* The one copy has the highest of the subscriptions' QoS, and all of their identifiers. */
static void merge(struct target *target, struct delivery_options options)
{
    if (options.qos > target->qos)
        target->qos = options.qos;
    target->retain |= options.retain;
    if (options.identifiers == NULL)
        return;
    const uint32_t count = target->identifiers != NULL ? target->identifiers->count : 0;
    target->identifiers = reactor_realloc(target->identifiers, sizeof(struct identifiers) +
                                                                   (count + 1) * sizeof(uint32_t));
    target->identifiers->values[count] = options.identifiers->values[0];
    target->identifiers->count = count + 1;
}

static void offer_merged(struct targets *targets, struct publication *publication)
{
    for (uint32_t i = 0; i < targets->count; i++) {
        const struct target *target = &targets->items[i];
        target->session->target_number = 0;
        sender_offer(target->session, publication,
                     (struct delivery_options){target->identifiers, target->qos, target->retain});
        free(target->identifiers);
    }
    free(targets->items);
}

size_t match_count(struct worker *worker, struct span topic)
{
    struct subscriptions *all = &worker->subscriptions;
    size_t count = 0;
    worker_assert_not_routing(worker);
    subscriptions_match(all, topic);
    for (size_t i = 0; i < all->match_count; i++) {
        const struct list *list = &all->matches[i]->subscriptions;
        for (const struct list *link = list->next; link != list; link = link->next)
            count++;
    }
    worker->routing_work += count;
    return count;
}

void match_and_offer(struct worker *worker, struct publication *publication)
{
    struct subscriptions *all = &worker->subscriptions;
    struct targets targets = {0};
    uint64_t work = 0;
    worker_assert_not_routing(worker);
    worker->is_routing = true;
    subscriptions_match(all, publication->message->topic);
    REACTOR_TRACE("match", "\"%.*s\": %zu of this loop's filters",
                  SPAN_ARGUMENTS(publication->message->topic), all->match_count);
    for (size_t i = 0; i < all->match_count; i++) {
        const struct list *list = &all->matches[i]->subscriptions;
        for (const struct list *link = list->next; link != list; link = link->next) {
            const struct subscription *match = CONTAINER_OF(link, struct subscription, in_node);
            struct session *session = match->session;
            work++;
            if (match->kind == SUBSCRIPTION_GROUP)
                shared_group_offer(match->group, publication);
            else if ((match->options & SUBSCRIBE_NO_LOCAL) && session == publication->publisher)
                continue;
            else if (all->match_count == 1) /* with one filter, no session can come up twice */
                sender_offer(session, publication, sender_options(match, publication->message));
            else
                merge(target_of(&targets, session), sender_options(match, publication->message));
        }
    }
    if (targets.count > 0)
        offer_merged(&targets, publication);
    worker->routing_work += work + (uint64_t)publication->placements.count * WORK_PER_PLACEMENT;
    worker->is_routing = false;
}

#include "core/state/subscriptions.h"

#include "base/account.h"
#include "base/hash.h"
#include "codec/topic.h"
#include "reactor/memory.h"

#include <stdlib.h>

static struct filter_node *filter_node_of(struct topic_node *node)
{
    return CONTAINER_OF(node, struct filter_node, node);
}

static void node_created(struct topic_node *node)
{
    list_init(&filter_node_of(node)->subscriptions);
}

void subscriptions_init(struct subscriptions *all, bool has_other_loops)
{
    *all = (struct subscriptions){
        .tree = {.node_size = sizeof(struct filter_node), .created = node_created},
        .summary = has_other_loops ? reactor_alloc_zeroed(sizeof(struct filter_summary)) : NULL,
    };
    topic_tree_init(&all->tree);
}

void subscriptions_free(struct subscriptions *all)
{
    topic_tree_free(&all->tree);
    table_free(&all->by_session);
    free(all->summary);
    free(all->matches);
}

static uint64_t pair_hash(const struct session *session, const struct topic_node *node)
{
    return hash_number(node->link.hash, (uintptr_t)session);
}

static bool contains(struct span text, char character)
{
    return memchr(text.data, character, text.length) != NULL;
}

static bool has_wildcard(struct span filter)
{
    return contains(filter, '+') || contains(filter, '#');
}

/* The hash of a filter's levels up to its first wildcard. */
static uint64_t literal_prefix(const struct topic_tree *tree, const struct topic_node *node)
{
    const struct span name = topic_tree_level(tree, node);
    uint64_t hash = 0;
    if (node->parent == tree->root && !has_wildcard(name)) {
        for (struct topic_levels levels = topic_levels_of(name); !levels.finished;)
            hash = hash_bytes(hash, topic_next_level(&levels));
        return hash;
    }
    for (; node->parent != NULL; node = node->parent) {
        const struct span level = topic_tree_level(tree, node);
        if (topic_level_is(level, '+') || topic_level_is(level, '#'))
            hash = node->parent->link.hash;
    }
    return hash;
}

struct subscription *subscriptions_find(const struct subscriptions *all,
                                        const struct session *session, struct span filter)
{
    const struct topic_node *node = has_wildcard(filter)
                                        ? topic_tree_find(&all->tree, filter)
                                        : topic_tree_child(&all->tree, all->tree.root, filter);
    if (node == NULL)
        return NULL;
    struct table_link *link = table_first(&all->by_session, pair_hash(session, node));
    for (; link != NULL; link = table_next(link)) {
        struct subscription *subscription = CONTAINER_OF(link, struct subscription, link);
        if (subscription->session == session && subscription->node == node)
            return subscription;
    }
    return NULL;
}

struct subscription *subscriptions_add(struct subscriptions *all, enum subscription_kind kind,
                                       struct session *session, struct span filter)
{
    struct subscription *subscription = account_alloc_zeroed(sizeof *subscription);
    struct topic_node *node = has_wildcard(filter)
                                  ? topic_tree_acquire(&all->tree, filter)
                                  : topic_tree_acquire_child(&all->tree, all->tree.root, filter);
    all->last_length = 0;
    subscription->kind = kind;
    subscription->session = session;
    subscription->node = node;
    if (kind != SUBSCRIPTION_GROUP)
        table_insert(&all->by_session, &subscription->link, pair_hash(session, node));
    if (kind != SUBSCRIPTION_MEMBER) {
        list_append(&filter_node_of(node)->subscriptions, &subscription->in_node);
        if (all->summary != NULL)
            filter_summary_add(all->summary, literal_prefix(&all->tree, node));
    }
    return subscription;
}

void subscriptions_remove(struct subscriptions *all, struct subscription *subscription)
{
    if (subscription->kind != SUBSCRIPTION_GROUP)
        table_remove(&all->by_session, &subscription->link);
    if (subscription->kind != SUBSCRIPTION_MEMBER) {
        list_remove(&subscription->in_node);
        if (all->summary != NULL)
            filter_summary_remove(all->summary, literal_prefix(&all->tree, subscription->node));
    }
    all->last_length = 0;
    topic_tree_release(&all->tree, subscription->node);
    account_free(subscription->identifiers);
    account_free(subscription);
}

static void add_match(struct subscriptions *all, struct topic_node *node)
{
    if (node == NULL || list_is_empty(&filter_node_of(node)->subscriptions))
        return;
    if (all->match_count == all->match_capacity) {
        all->match_capacity = 2 * all->match_capacity + 8;
        all->matches =
            reactor_realloc(all->matches, all->match_capacity * sizeof(struct filter_node *));
    }
    all->matches[all->match_count++] = filter_node_of(node);
}

/* Follows the topic's own levels down from `node`, and branches off at each wildcard on the way.
 * `wildcards` is false only at the root, for a topic that starts with $ [MQTT-4.7.2-1].
 * NOLINTNEXTLINE(misc-no-recursion): as deep as --max-topic-levels */
static void match_below(struct subscriptions *all, struct topic_node *node,
                        struct topic_levels levels, bool wildcards)
{
    for (; node != NULL; wildcards = true) {
        /* This comes before the test for the last level, because "a/#" matches "a" too. */
        if (wildcards && node->has_hash_child)
            add_match(all, topic_tree_child(&all->tree, node, span_of("#")));
        if (levels.finished) {
            add_match(all, node);
            return;
        }
        const struct span level = topic_next_level(&levels);
        if (wildcards && node->has_plus_child)
            match_below(all, topic_tree_child(&all->tree, node, span_of("+")), levels, true);
        node = topic_tree_child(&all->tree, node, level);
    }
}

void subscriptions_match(struct subscriptions *all, struct span topic)
{
    /* Messages that arrive together mostly share a topic. */
    if (all->last_length > 0 &&
        span_equals(topic, (struct span){all->last_topic, all->last_length}))
        return;
    all->match_count = 0;
    match_below(all, all->tree.root, topic_levels_of(topic), !topic_is_reserved(topic));
    /* Now the filter that is the topic itself. If that has one level, the walk has met
     * it already. */
    if (contains(topic, '/'))
        add_match(all, topic_tree_child(&all->tree, all->tree.root, topic));
    all->last_length = topic.length <= sizeof all->last_topic ? topic.length : 0;
    memcpy(all->last_topic, topic.data, all->last_length);
}

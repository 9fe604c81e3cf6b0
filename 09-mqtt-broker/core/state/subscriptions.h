/* The subscriptions of one loop's sessions and shared groups, and the matching of a topic against
 * them. The filters are kept in a tree (topic_tree.h), and each node lists the subscriptions whose
 * filter ends there. Only the owner loop touches any of it, so there is no lock.
 *
 * Only a filter with a wildcard needs a node for each level. One without, such as "hall/east/lamp",
 * matches nothing but itself. So it is a single node below the root, with the whole filter as its
 * name. Most devices have such filters, and this takes a third of the memory for them. */
#ifndef CORE_STATE_SUBSCRIPTIONS_H
#define CORE_STATE_SUBSCRIPTIONS_H

#include "codec/packet.h"
#include "core/state/filter_summary.h"
#include "core/state/topic_tree.h"
#include "reactor/list.h"

struct session;

enum subscription_kind {
    SUBSCRIPTION_OWN,    /* a session's ordinary subscription */
    SUBSCRIPTION_MEMBER, /* a session's $share/...; it matches nothing, since its group does that */
    SUBSCRIPTION_GROUP,  /* the one through which a shared group gets its messages */
};

/* What a SUBSCRIBE asks for one of its filters. */
struct subscription_request {
    struct span filter;
    uint8_t options;     /* the QoS, and the other SUBSCRIBE_ bits of codec/packet.h */
    uint32_t identifier; /* 0 if the client gave none */
};

struct filter_node {
    struct topic_node node;
    struct list subscriptions;
};

struct subscription {
    struct table_link link; /* in `by_session` */
    struct list in_node;
    struct list in_session;
    struct session *session; /* NULL in a group's subscription */
    struct topic_node *node;
    struct identifiers *identifiers; /* NULL, or a list of one */

    /* One for each kind. Each is written by the module of its name. */
    union {
        struct retained_replay *replay; /* while retained messages are still being sent */
        struct member *member;
        struct shared_group *group;
    };
    enum subscription_kind kind;
    uint8_t options;
};

struct subscriptions {
    struct topic_tree tree;
    struct table by_session;        /* finds a subscription from its session and its node */
    struct filter_summary *summary; /* NULL when there is no other loop to read it */

    /* The result of the last match, and its topic, so that a repeat of that topic costs nothing.
     * `last_length` is 0 if the topic was too long to keep, or the subscriptions have changed. */
    struct filter_node **matches;
    size_t match_count;
    size_t match_capacity;
    uint8_t last_topic[128];
    size_t last_length;
};

void subscriptions_init(struct subscriptions *all, bool has_other_loops);
void subscriptions_free(struct subscriptions *all); /* once all have been removed */

struct subscription *subscriptions_find(const struct subscriptions *all,
                                        const struct session *session, struct span filter);
struct subscription *subscriptions_add(struct subscriptions *all, enum subscription_kind kind,
                                       struct session *session, struct span filter);
void subscriptions_remove(struct subscriptions *all, struct subscription *subscription);

/* Fills `matches` with the nodes that match the topic and have subscriptions. */
void subscriptions_match(struct subscriptions *all, struct span topic);

#endif

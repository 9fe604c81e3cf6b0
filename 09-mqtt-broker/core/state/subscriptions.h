/* The subscriptions of one loop's sessions and groups, and the matching of a topic against them.
 * Only that loop touches it, so there is no lock. No system calls. */
#ifndef CORE_STATE_SUBSCRIPTIONS_H
#define CORE_STATE_SUBSCRIPTIONS_H

#include "codec/packet.h"
#include "core/state/filter_summary.h"
#include "core/state/topic_tree.h"
#include "reactor/list.h"

struct session;

enum subscription_kind {
    SUBSCRIPTION_OWN,    /* a session's ordinary one */
    SUBSCRIPTION_MEMBER, /* a session's $share/...: matches nothing, since its group does that */
    SUBSCRIPTION_GROUP,  /* a shared group's */
};

struct filter_node {
    struct topic_node node;
    struct list subscriptions;
};

struct subscription {
    struct table_link link; /* by session and node */
    struct list in_node;
    struct list in_session;
    struct session *session; /* NULL for a group's */
    struct topic_node *node;
    struct identifiers *identifiers; /* NULL, or just one */
    union {
        struct replay *replay; /* OWN: while its retained messages are still being sent */
        struct member *member;
        struct group *group;
    };
    enum subscription_kind kind;
    uint8_t options;
};

struct subscriptions {
    struct topic_tree tree;
    struct table by_session;
    struct interest *interest; /* NULL when there is no other loop to tell */
    struct filter_node **matches;
    size_t match_count;
    size_t match_capacity;
    uint8_t last_topic[128]; /* what `matches` is for, unless it was too long to keep */
    size_t last_length;      /* 0 then, and after any change to the subscriptions */
};

void subscriptions_init(struct subscriptions *all, bool has_other_loops);
void subscriptions_free(struct subscriptions *all); /* once all have been removed */

struct subscription *subscriptions_find(const struct subscriptions *all,
                                        const struct session *session, struct span filter);
struct subscription *subscriptions_add(struct subscriptions *all, enum subscription_kind kind,
                                       struct session *session, struct span filter);
void subscriptions_remove(struct subscriptions *all, struct subscription *subscription);

/* Until the next call, `matches` holds the nodes that have subscriptions and match the topic. */
void subscriptions_match(struct subscriptions *all, struct span topic);

#endif

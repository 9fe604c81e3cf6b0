/* A shared subscription, $share/GROUP/FILTER (MQTT 5.0, section 4.8.2). It is a work queue: each of
 * its messages goes to just one of the sessions that have subscribed to it, its members.
 *
 * A group has an owner loop of its own, where it subscribes to the filter as a session would. It
 * lends each message to one member, and such a loan is called a lease. The message stays in the
 * group's queue until the lease ends, so nothing is lost if the member leaves. A member's credit is
 * the number of leases that it may have at once.
 *
 * A member's session may be on any loop, so the two sides talk by posting tasks, which arrive in
 * the order in which they were sent. member.h is the session's side.
 *
 *     session's loop  -- member update: joined, new credit, or left -->  group's loop
 *                     <-------------- lease: one message --------------
 *                     ------- the same lease: done, or returned ------->                       */
#ifndef CORE_SESSION_SHARED_GROUP_H
#define CORE_SESSION_SHARED_GROUP_H

#include "core/shard/publication.h"
#include "core/shard/sweep.h"
#include "core/state/full_groups.h"

struct shared_group {
    struct table_link link; /* in worker->groups */
    struct worker *worker;
    struct subscription *subscription;
    struct queue queue;
    uint64_t next;      /* the messages before this number are lent, done, or passed over */
    struct list ready;  /* the members that have credit left, in the order of their turns */
    struct list online; /* each member is in one of these two lists */
    struct list away;
    struct waiter waiter;
    struct full_group full;
    struct sweep sweep;
    bool is_full;
    bool is_retired;
    bool has_passed_over;   /* it skipped a message that only an offline member may read */
    uint64_t message_count; /* in the queue */
    uint64_t lease_count;   /* of those, how many are lent */
    uint64_t drop_count;
    uint32_t member_count;
    uint64_t key; /* in the store, from the time that a stored session first joins; 0 until then */
    struct span name;
};

/* One session's membership of one group. The session's loop makes it. The group's loop frees it,
 * once the member has left and its last lease has ended. */
struct member {
    /* These do not change. */
    struct worker *session_owner;
    struct worker *group_owner;
    struct span name; /* the group's */
    struct identity who;
    bool is_stored;

    /* For the session's loop only. Written by member.c. */
    struct subscription *subscription; /* NULL once it has left */

    /* For the group's loop only. Written by shared_group.c. */
    struct shared_group *group;
    struct list in_ready;
    struct list in_group;
    uint32_t credit; /* 0 while it is offline */
    uint32_t lease_count;
    bool has_left;
};

enum lease_outcome {
    LEASE_DONE,
    LEASE_RETURNED, /* it is to go to another member */
};

/* It belongs to whichever loop it was last posted to. */
struct lease {
    struct task task;
    struct member *member;
    struct message *message; /* the group's queue holds the reference */
    uint64_t number;         /* in that queue */
    uint64_t stored_key;     /* the group's key if the store has this delivery, and otherwise 0 */
    enum lease_outcome outcome;
};

/* All of these run on the group's loop. */

/* Finds the group with this name, which must be a valid $share/GROUP/FILTER, or makes it. */
struct shared_group *shared_group_open(struct worker *worker, struct span name);

/* Takes a message that matches the group's filter. */
void shared_group_offer(struct shared_group *group, struct publication *publication);

/* The two kinds of member update. The first update of a member adds it to the group. */
void shared_group_set_credit(struct member *member, uint32_t credit);
void shared_group_remove(struct member *member);

void shared_group_lease_ended(struct lease *lease);

/* From now on the group takes no new messages, and so it never counts as full. */
void shared_group_retire(struct shared_group *group);

/* Makes a group from the data folder. Returns NULL if one with this name has been restored. */
struct shared_group *shared_group_restore(struct worker *worker, struct span name, uint64_t key);

/* After a restore. Ends the group if no member has come back, or else notes whether it is full. */
void shared_group_review(struct shared_group *group);

#endif

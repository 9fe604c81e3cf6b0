/* A shared subscription, $share/GROUP/FILTER (section 4.8.2): a work queue with a home loop of its
 * own. It subscribes like a session, and lends each message to one member that has room. The
 * message stays in the group's queue until that lease ends, so a member that leaves loses nothing.
 *
 * A member's session may live on any loop; member.h is its end of the same exchange:
 *
 *     session's loop  -- news: joined, room, left -->  group's loop
 *                     <------- lease: a message -----
 *                     -- the lease: done, returned ->
 *
 * All three are tasks, and so arrive in the order that they were sent. */
#ifndef CORE_SESSION_SHARED_GROUP_H
#define CORE_SESSION_SHARED_GROUP_H

#include "access/access.h"
#include "core/shard/worker.h"
#include "core/state/full_groups.h"

struct group {
    struct table_link link; /* in worker->groups */
    struct worker *worker;
    struct subscription *subscription;
    struct queue queue;
    uint64_t next;      /* what is before this number is lent, done, or passed over */
    struct list ready;  /* the members that have room, in the order of their turns */
    struct list online; /* each member is in one of these two */
    struct list away;
    struct waiter waiter;
    struct full_group full;
    struct timer sweep; /* runs while it is full */
    bool is_full;
    bool is_retired;
    bool has_passed_over; /* a message that only an absent member may read */
    uint64_t drop_count;
    uint32_t member_count;
    uint64_t key; /* in the store, from when a stored session first joins; else 0 */
    struct span name;
};

/* Made by the session's loop, and freed by the group's once it has left and has no lease. */
struct member {
    /* Fixed. */
    struct worker *session_home;
    struct worker *group_home;
    struct span name;
    struct identity who;
    bool is_stored;
    /* The session's loop only. */
    struct subscription *subscription; /* NULL once it has left */
    /* The group's loop only. */
    struct group *group;
    struct list in_ready;
    struct list in_group;
    uint32_t room; /* 0 while it is offline */
    uint32_t lease_count;
    bool has_left;
};

enum lease_outcome {
    LEASE_DONE,
    LEASE_RETURNED, /* for another member */
};

/* Belongs to whichever loop it was last posted to. */
struct lease {
    struct task task;
    struct member *member;
    struct message *message; /* the group's queue holds the reference */
    uint64_t number;
    uint64_t stored_key; /* the group's, if the store has this entry; else 0 */
    enum lease_outcome outcome;
};

/* All of these run on the group's loop. */

/* Finds the group with this valid $share/... name, or makes it. */
struct group *group_open(struct worker *worker, struct span name);

/* A message that matches the group's filter. */
void group_offer(struct group *group, struct publication *publication);

/* News of a member. The first makes it one. */
void group_set_room(struct member *member, uint32_t room);
void group_remove(struct member *member);

void group_lease_ended(struct lease *lease);

/* From now on it takes no new messages, and so is never full. */
void group_retire(struct group *group);

/* After a restore: ends the group if no member came, and else sees whether it is full. */
void group_review(struct group *group);

#endif

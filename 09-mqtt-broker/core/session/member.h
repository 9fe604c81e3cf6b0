/* A session's side of its shared subscriptions. shared_group.h describes the exchange between the
 * two sides. These functions run on the session's owner loop. */
#ifndef CORE_SESSION_MEMBER_H
#define CORE_SESSION_MEMBER_H

#include "core/session/session.h"
#include "core/session/shared_group.h"

/* Each of these two tells the group. The loop's next barrier, and with it the SUBACK or UNSUBACK,
 * waits until the group has answered. A member that leaves keeps its leases until it acknowledges
 * them or goes offline. */
void member_join(struct subscription *subscription, struct span name);
void member_leave(struct subscription *subscription);

/* Tells each of the session's groups its credit. Call it when the session comes online or goes
 * offline, and when the access rules have changed. */
void members_report_credit(struct session *session);

/* Gives an offline session's leases back, for other members. It comes after members_report_credit,
 * so that the groups do not lend the same messages to this session again. */
void members_return_leases(struct session *session);

/* The task that a group posts with each lease. */
void member_lease_arrived(struct task *task);

/* Posts the lease back to its group. */
void member_end_lease(struct session *session, struct lease *lease, enum lease_outcome outcome);

#endif

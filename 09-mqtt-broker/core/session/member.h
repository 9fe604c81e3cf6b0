/* A session's side of its shared subscriptions: see group.h. Runs on the session's home loop. */
#ifndef CORE_SESSION_MEMBER_H
#define CORE_SESSION_MEMBER_H

#include "core/session/session.h"
#include "core/session/shared_group.h"

/* The loop's next barrier waits until the group has heard of it. */
void member_join(struct subscription *subscription, struct span name);

/* Its leases stay with the session until they are acknowledged, or it goes offline. */
void member_leave(struct subscription *subscription);

/* Tells the session's groups that it has come online or gone offline, or may read other topics. */
void members_report_room(struct session *session);

/* For a session that has gone offline, after members_report_room. */
void members_return_leases(struct session *session);

/* The task that a group posts with each lease. */
void member_lease_arrived(struct task *task);

/* Sends the lease home. */
void member_settle(struct session *session, struct lease *lease, enum lease_outcome outcome);

#endif

/* Adds and removes a session's subscriptions, in memory only. The checks, the store's records and
 * the SUBACK are the work of protocol/subscribe.c. Owner loop only. */
#ifndef CORE_SESSION_SESSION_SUBSCRIPTIONS_H
#define CORE_SESSION_SESSION_SUBSCRIPTIONS_H

#include "core/session/session.h"

/* Adds the subscription. If the session has one with this filter, that gets the new options. */
struct subscription *session_subscribe(struct session *session,
                                       const struct subscription_request *request);

void session_unsubscribe(struct session *session, struct subscription *subscription);
void session_unsubscribe_all(struct session *session);

#endif

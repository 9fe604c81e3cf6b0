/* Which topics a client may use: the broker's own rules first, then the ACL file's. The worker's
 * loop only. */
#ifndef CORE_SHARD_AUTHORIZE_H
#define CORE_SHARD_AUTHORIZE_H

#include "core/session/session.h"

bool permit_is_trusted(struct span name);

/* `topic` has no $delayed prefix. The first is for a client that has no session yet. */
struct fault permit_write(const struct worker *worker, struct identity who, struct span topic);
struct fault permit_publish(const struct session *session, struct span topic);

/* `filter` may have a $share prefix. */
struct fault permit_subscribe(const struct session *session, struct span filter);

bool permit_read_by_rules(const struct worker *worker, struct identity who, struct span topic);

static inline bool permit_read(const struct session *session, struct span topic)
{
    return !session->worker->checks_topics ||
           permit_read_by_rules(session->worker, session_identity(session), topic);
}

#endif

/* Nothing is dropped in silence. A session's lost messages are counted, logged, and announced under
 * $SYS. The first loss is reported at once. Later ones are reported together, at intervals that
 * grow from a second to a minute. Owner loop only. */
#ifndef CORE_SESSION_DROPS_H
#define CORE_SESSION_DROPS_H

#include "core/session/session.h"

/* `cause` must be a string constant. Routing may call this, since the report, which is itself a
 * publish, is left to a timer. */
void drops_note(struct session *session, const char *cause);

uint64_t drops_count(const struct session *session);

/* For a session that is ending. Reports any losses that have not been reported yet. */
void drops_end(struct session *session);

#endif

/* Nothing is dropped in silence: a session's losses are counted, logged, and announced under $SYS.
 * The first is reported at once, and later ones together, at growing intervals. Home loop only. */
#ifndef CORE_SESSION_DROPS_H
#define CORE_SESSION_DROPS_H

#include "core/session/session.h"

/* `cause` is a constant. A timer makes the report, so this is safe in the middle of routing. */
void drops_note(struct session *session, const char *cause);

uint64_t drops_count(const struct session *session);

/* Reports what is left, for a session that is ending. */
void drops_end(struct session *session);

#endif

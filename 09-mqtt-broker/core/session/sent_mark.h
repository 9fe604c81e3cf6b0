/* Keeps a stored delivery from being sent until the log says that it may have been.
 *
 * Suppose that we sent it first, and crashed before the log knew. After the restart we would take
 * it for a message that was never sent, and send it without the DUP flag. We might even let it
 * expire, although the client holds its packet id.
 *
 * So a "sent" record goes to the disk first. One record covers as many deliveries as the client's
 * window allows, and the connection remembers the latest such record as its sent mark.
 *
 * Owner loop only, for a session that has a connection. */
#ifndef CORE_SESSION_SENT_MARK_H
#define CORE_SESSION_SENT_MARK_H

#include "core/session/session.h"

/* Whether the delivery at the outbox's cursor is covered by a durable mark. If no mark covers it
 * yet, this writes a new one. */
bool sent_mark_covers_next(struct session *session);

/* Whether the mark covers deliveries that are still to be written, and so is worth keeping. */
bool sent_mark_is_ahead(const struct session *session);

#endif

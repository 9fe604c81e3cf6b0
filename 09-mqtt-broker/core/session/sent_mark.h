/* Keeps a stored delivery from being sent until the log says that it may have been.
 *
 * Suppose that we sent it first, and crashed before the log knew. After the restart we would take
 * it for a message that was never sent, and send it without the DUP flag. We might even let it
 * expire, although the client holds its packet id.
 *
 * So the log is told first, in one of two ways. If a new delivery can go out as soon as it is
 * durable, its own record marks it as sent, and one sync does for both. A delivery that has had to
 * wait in the queue gets a "sent" record later. One such record covers as many deliveries as the
 * client's window allows, and the connection remembers the latest as its sent mark.
 *
 * Owner loop only, for a session that has a connection. */
#ifndef CORE_SESSION_SENT_MARK_H
#define CORE_SESSION_SENT_MARK_H

#include "core/session/session.h"

/* Whether the queue's newest delivery will have nothing but the disk to wait for. */
bool sent_mark_suits_newest(const struct session *session);

/* Whether the delivery at the outbox's cursor is covered by a durable mark. If no mark covers it
 * yet, this writes a new one. */
bool sent_mark_covers_next(struct session *session);

/* Whether the mark covers deliveries that are still to be written, and so is worth keeping. */
bool sent_mark_is_ahead(const struct session *session);

#endif

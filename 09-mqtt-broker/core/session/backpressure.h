/* What happens when a session's queue is full. Home loop only.
 *
 *   QoS 0                          is dropped, for that session.
 *   QoS 1 and 2, making progress   is queued all the same, and the session takes a hold on the
 *                                  publisher, which gets no acknowledgement until there is room.
 *   offline, or no progress for    the newest messages are dropped, for that session, and it holds
 *   --stall-seconds                nobody up.
 *
 * Progress is a step's worth of bytes acknowledged, or taken from a socket that is backed up. */
#ifndef CORE_SESSION_BACKPRESSURE_H
#define CORE_SESSION_BACKPRESSURE_H

#include "core/session/session.h"

/* Whether a live message may be queued. If not, it has been counted as dropped. */
bool pressure_admits(struct session *session, struct channel_handle publisher, uint8_t qos);

/* Whether work that can wait, such as a retained replay, should. */
bool pressure_is_high(const struct session *session);

/* A message of this size has left the queue of a session that has `pressure`. */
void pressure_relieve(struct session *session, size_t size);

/* Lets every publisher go. Harmless if there is none. */
void pressure_end(struct session *session);

/* How far a full queue must fall before it counts as having room again. */
uint64_t pressure_step(const struct limits *limits);

#endif

/* Raises CHANNEL_READ_IDLE and CHANNEL_WRITE_IDLE: Netty's IdleStateHandler.
 *
 * A message only notes the time. The timer looks at that note when it fires, and sleeps again for
 * what is left. In front of a decoder it counts bytes as activity; behind one, whole frames.
 * Input that is waiting in the socket is read first, so a pause of ours makes no peer look idle. */
#ifndef REACTOR_IDLE_STATE_H
#define REACTOR_IDLE_STATE_H

#include "pipeline.h"

#ifdef __cplusplus
extern "C" {
#endif

/* 0 turns a direction off. */
struct handler_context *idle_state_add(struct channel *channel, uint32_t read_ms,
                                       uint32_t write_ms);

/* Changes the limits, and counts from now. */
void idle_state_set(struct handler_context *context, uint32_t read_ms, uint32_t write_ms);

#ifdef __cplusplus
}
#endif

#endif

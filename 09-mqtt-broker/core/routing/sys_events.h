/* Publishes an event under $SYS/clients/ when a client comes, goes, or loses messages. Each runs on
 * the session's owner loop. sys_announce_drops is declared in shard/upcalls.h. */
#ifndef CORE_ROUTING_SYS_EVENTS_H
#define CORE_ROUTING_SYS_EVENTS_H

#include "core/session/session.h"
#include "reactor/channel.h"

void sys_announce_online(struct session *session, const struct channel *channel);
void sys_announce_offline(struct session *session, const struct channel *channel,
                          const char *reason);

#endif

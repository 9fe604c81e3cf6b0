/* Decides which topics a client may use. The broker's own rules come first, such as that no client
 * publishes under $SYS/. Then the access hooks are asked. It runs on the worker's loop. */
#ifndef CORE_SHARD_AUTHORIZE_H
#define CORE_SHARD_AUTHORIZE_H

#include "core/shard/worker.h"
#include "include/broker.h"

/* Makes this loop use the broker's newest access rules. */
void authorize_take_rules(struct worker *worker);

/* Whether this client id, or this shared group's name, is kept for internal clients. */
bool authorize_is_internal(const struct worker *worker, struct span name);

/* `topic` comes without its $delayed prefix. */
struct fault authorize_publish(const struct worker *worker, struct identity who, struct span topic);

/* `filter` may have a $share prefix. */
struct fault authorize_subscribe(const struct worker *worker, struct identity who,
                                 struct span filter);

/* Whether the client may be sent a message with this topic. */
bool authorize_read(const struct worker *worker, struct identity who, struct span topic);

#endif

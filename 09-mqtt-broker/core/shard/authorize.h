/* Decides which topics a client may use, and whose session it may have. The broker's own rules come
 * first, such as that no client publishes under $SYS/. Then the authorize hook is asked: the
 * program's if it has one, and else the ACL file's. It runs on the worker's loop. */
#ifndef CORE_SHARD_AUTHORIZE_H
#define CORE_SHARD_AUTHORIZE_H

#include "core/shard/worker.h"
#include "include/broker.h"

/* Makes this loop use the broker's newest access rules. */
void authorize_take_rules(struct worker *worker);

/* Keeps this loop's present rules alive, and returns their context for worker->rules.release. */
void *authorize_retain_rules(const struct worker *worker);

/* The hooks that decide on logins. Their `authenticate` is NULL if everybody is admitted. */
const struct ninemq_hooks *authorize_login_hooks(const struct worker *worker);

bool authorize_allows_anonymous(const struct worker *worker, const struct client_policy *policy);

/* For a client that was admitted under the rules whose context is `before`. Returns NULL, or the
 * reason why the present rules do not let it stay. */
const char *authorize_check_again(const struct worker *worker, const void *before,
                                  const struct client_policy *policy, struct span user);

enum session_right {
    SESSION_IS_OWN,
    SESSION_MAY_BE_REPLACED, /* but not resumed, since its queue was meant for somebody else */
    SESSION_IS_ANOTHERS,
};

/* What a client that has logged in as `user` may do with a session that `owner` made. */
enum session_right authorize_session(const struct worker *worker, struct span owner,
                                     struct span user);

/* Whether this client id, or this shared group's name, is kept for internal clients. */
bool authorize_is_internal(const struct worker *worker, struct span name);

/* The broker's own rules alone, which are the same for every client. */
struct fault authorize_topic(const struct limits *limits, struct span topic);

/* `topic` comes without its $delayed prefix. */
struct fault authorize_publish(const struct worker *worker, struct identity who, struct span topic);

/* `filter` may have a $share prefix. */
struct fault authorize_subscribe(const struct worker *worker, struct identity who,
                                 struct span filter);

/* Whether the client may be sent a message with this topic. */
bool authorize_read(const struct worker *worker, struct identity who, struct span topic);

/* Whether this fault is the authorize hook's refusal, and not one of the broker's own rules. */
bool authorize_is_denial(struct fault fault);

#endif

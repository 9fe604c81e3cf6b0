/* Calls the hooks of include/ninemq.h that tell the program about clients and messages. The hooks
 * for logins and topics are chosen in authorize.c, and questions.h waits for answers that come
 * later. Everything here runs on the worker's loop. */
#ifndef CORE_SHARD_HOOKS_H
#define CORE_SHARD_HOOKS_H

#include "core/shard/worker.h"
#include "include/broker.h"

/* Hooks take C strings, but the core keeps spans. Each worker has room for one copy of
 * each kind. */
enum hook_string {
    HOOK_CLIENT_ID,
    HOOK_USER,
    HOOK_TOPIC_OR_PASSWORD,
    HOOK_STRING_COUNT,
};

void hooks_init(struct worker *worker);
void hooks_free(struct worker *worker);

/* Copies an MQTT string and adds a NUL. The copy lasts until the next one of the same kind. */
const char *hooks_string(const struct worker *worker, enum hook_string kind, struct span text);

/* Describes a client to a hook. The result points to `address`, and to two of the
 * worker's copies. */
struct ninemq_client hooks_client(const struct worker *worker, struct identity who,
                                  const struct channel *channel, const struct client_policy *policy,
                                  char address[CHANNEL_ADDRESS_SIZE]);

bool hooks_filters_match(const struct worker *worker, struct span topic);

/* Whether the message hook wants this topic. Without such a hook, it costs one branch. */
static inline bool hooks_want_message(const struct worker *worker, struct span topic)
{
    return worker->has_message_hook && hooks_filters_match(worker, topic);
}

/* Asks the message hook about a client's PUBLISH. */
enum ninemq_verdict hooks_ask_message(struct worker *worker, struct ninemq_ticket ticket,
                                      struct identity who, const struct message_content *content);

/* Tells it of a will or a delayed message, if it wants that topic. Nothing waits for its answer. */
void hooks_tell_message(struct worker *worker, enum ninemq_origin origin, struct identity who,
                        const struct message_content *content);

#endif

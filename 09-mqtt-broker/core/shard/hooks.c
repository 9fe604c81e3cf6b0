#include "core/shard/hooks.h"

#include "base/log_limit.h"
#include "codec/topic.h"
#include "core/shard/broker.h"
#include "core/shard/questions.h"
#include "reactor/memory.h"

#include <stdlib.h>

enum {
    STRING_SIZE = UINT16_MAX + 1,
};

void hooks_init(struct worker *worker)
{
    worker->has_message_hook = worker->broker->hooks.message != NULL;
    worker->hook_strings = reactor_alloc((size_t)HOOK_STRING_COUNT * STRING_SIZE);
}

void hooks_free(struct worker *worker)
{
    free(worker->hook_strings);
}

const char *hooks_string(const struct worker *worker, enum hook_string kind, struct span text)
{
    assert(text.length < STRING_SIZE);
    worker_assert_owner(worker);
    uint8_t *end = worker->hook_strings + (size_t)kind * STRING_SIZE;
    const struct span copy = span_copy(&end, text);
    *end = '\0';
    return (const char *)copy.data;
}

struct ninemq_client hooks_client(const struct worker *worker, struct identity who,
                                  const struct channel *channel, const struct client_policy *policy,
                                  char address[CHANNEL_ADDRESS_SIZE])
{
    channel_peer(channel, address);
    return (struct ninemq_client){
        .id = hooks_string(worker, HOOK_CLIENT_ID, who.client_id),
        .user = hooks_string(worker, HOOK_USER, who.user),
        .address = address,
        .listener = policy->listener,
    };
}

bool hooks_filters_match(const struct worker *worker, struct span topic)
{
    for (const char *const *filter = worker->broker->hooks.message_filters; *filter; filter++) {
        if (topic_matches(span_of(*filter), topic))
            return true;
    }
    return false;
}

static enum ninemq_verdict call_message_hook(struct worker *worker, struct ninemq_ticket ticket,
                                             enum ninemq_origin origin, struct identity who,
                                             const struct message_content *content)
{
    const struct ninemq_hooks *hooks = &worker->broker->hooks;
    const struct ninemq_publication publication = {
        .ticket = ticket,
        .message = {.topic = hooks_string(worker, HOOK_TOPIC_OR_PASSWORD, content->topic),
                    .payload =
                        content->payload.length > 0 ? content->payload.data : (const void *)"",
                    .length = content->payload.length,
                    .qos = content->qos,
                    .retain = content->retain},
        .client_id = hooks_string(worker, HOOK_CLIENT_ID, who.client_id),
        .user = hooks_string(worker, HOOK_USER, who.user),
        .origin = origin,
    };
    return hooks->message(hooks->context, &publication);
}

enum ninemq_verdict hooks_ask_message(struct worker *worker, struct ninemq_ticket ticket,
                                      struct identity who, const struct message_content *content)
{
    return call_message_hook(worker, ticket, NINEMQ_FROM_PUBLISH, who, content);
}

void hooks_tell_message(struct worker *worker, enum ninemq_origin origin, struct identity who,
                        const struct message_content *content)
{
    if (hooks_want_message(worker, content->topic) &&
        call_message_hook(worker, question_new_ticket(worker), origin, who, content) ==
            NINEMQ_UNAVAILABLE)
        log_limited(REACTOR_LOG_WARNING, "",
                    "the message hook could not take a will or a delayed message for \"%.*s\"",
                    SPAN_ARGUMENTS(content->topic));
}

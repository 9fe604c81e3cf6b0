#include "core/shard/authorize.h"

#include "codec/topic.h"
#include "core/shard/broker.h"
#include "core/shard/hooks.h"

static const char too_deep[] = "the topic has more levels than --max-topic-levels";
static const char denied_by_file[] = "not authorised by the ACL file";
static const char denied_by_program[] = "not authorised by the program";

static const struct ninemq_hooks *topic_hooks(const struct worker *worker)
{
    const struct ninemq_hooks *own = &worker->broker->hooks;
    return own->authorize != NULL ? own : &worker->rules.hooks;
}

const struct ninemq_hooks *authorize_login_hooks(const struct worker *worker)
{
    const struct ninemq_hooks *own = &worker->broker->hooks;
    return own->authenticate != NULL ? own : &worker->rules.hooks;
}

void authorize_take_rules(struct worker *worker)
{
    worker_assert_owner(worker);
    worker->rules = worker->broker->rules;
    worker->checks_topics = topic_hooks(worker)->authorize != NULL;
}

void *authorize_retain_rules(const struct worker *worker)
{
    worker->rules.retain(worker->rules.hooks.context);
    return worker->rules.hooks.context;
}

bool authorize_allows_anonymous(const struct worker *worker, const struct client_policy *policy)
{
    return worker->rules.allows_anonymous || policy->allows_anonymous;
}

const char *authorize_check_again(const struct worker *worker, const void *before,
                                  const struct client_policy *policy, struct span user)
{
    const struct access_rules *rules = &worker->rules;
    if (rules->hooks.authenticate == NULL || policy->is_internal)
        return NULL;
    if (user.length == 0)
        return authorize_allows_anonymous(worker, policy)
                   ? NULL
                   : "anonymous clients are no longer allowed";
    return rules->login_stands(before, rules->hooks.context, user)
               ? NULL
               : "the user's password was changed or removed";
}

/* A session whose owner can no longer log in would otherwise keep its client id for ever. */
enum session_right authorize_session(const struct worker *worker, struct span owner,
                                     struct span user)
{
    const bool checks_logins = authorize_login_hooks(worker)->authenticate != NULL;
    if (span_equals(owner, user) || (!checks_logins && !worker->checks_topics))
        return SESSION_IS_OWN;
    const struct access_rules *rules = &worker->rules;
    const bool has_no_owner = owner.length == 0 || (rules->hooks.authenticate != NULL &&
                                                    !rules->has_user(rules->hooks.context, owner));
    return checks_logins && user.length > 0 && has_no_owner ? SESSION_MAY_BE_REPLACED
                                                            : SESSION_IS_ANOTHERS;
}

bool authorize_is_internal(const struct worker *worker, struct span name)
{
    return span_starts_with(name, worker->broker->internal_prefix);
}

static bool ask_hook(const struct worker *worker, struct identity who, enum ninemq_action action,
                     struct span topic)
{
    const struct ninemq_hooks *hooks = topic_hooks(worker);
    return hooks->authorize(hooks->context, hooks_string(worker, HOOK_CLIENT_ID, who.client_id),
                            hooks_string(worker, HOOK_USER, who.user), action,
                            hooks_string(worker, HOOK_TOPIC_OR_PASSWORD, topic));
}

static bool is_granted(const struct worker *worker, struct identity who, enum ninemq_action action,
                       struct span topic)
{
    return !worker->checks_topics || authorize_is_internal(worker, who.client_id) ||
           ask_hook(worker, who, action, topic);
}

static struct fault denial(const struct worker *worker)
{
    return (struct fault){REASON_NOT_AUTHORIZED, worker->broker->hooks.authorize != NULL
                                                     ? denied_by_program
                                                     : denied_by_file};
}

bool authorize_is_denial(struct fault fault)
{
    return fault.rule == denied_by_file || fault.rule == denied_by_program;
}

struct fault authorize_topic(const struct limits *limits, struct span topic)
{
    if (topic_is_deeper_than(topic, (size_t)limits->topic_levels))
        return (struct fault){REASON_BAD_TOPIC, too_deep};
    if (topic_is_system(topic) && !topic_is_bridge_state(topic))
        return (struct fault){REASON_NOT_AUTHORIZED, "only the broker publishes under $SYS/"};
    return no_fault;
}

const char *broker_check_topic(const struct broker *broker, struct span topic)
{
    return authorize_topic(&broker->settings->limits, topic).rule;
}

struct fault authorize_publish(const struct worker *worker, struct identity who, struct span topic)
{
    const struct fault fault = authorize_topic(worker->limits, topic);
    if (fault.rule == NULL && !is_granted(worker, who, NINEMQ_PUBLISH, topic))
        return denial(worker);
    return fault;
}

struct fault authorize_subscribe(const struct worker *worker, struct identity who,
                                 struct span filter)
{
    if (topic_is_shared(filter)) {
        struct span group;
        const char *rule = topic_split_shared(filter, &group, &filter);
        if (rule != NULL)
            return (struct fault){REASON_BAD_FILTER, rule};
        if (authorize_is_internal(worker, group) && !authorize_is_internal(worker, who.client_id))
            return (struct fault){REASON_NOT_AUTHORIZED, "that group is kept for the broker's use"};
    }
    if (topic_is_deeper_than(filter, (size_t)worker->limits->topic_levels))
        return (struct fault){REASON_BAD_FILTER, too_deep};
    return is_granted(worker, who, NINEMQ_SUBSCRIBE, filter) ? no_fault : denial(worker);
}

bool authorize_read(const struct worker *worker, struct identity who, struct span topic)
{
    return is_granted(worker, who, NINEMQ_DELIVER, topic);
}

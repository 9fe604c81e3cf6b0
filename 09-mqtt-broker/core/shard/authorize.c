#include "core/shard/authorize.h"

#include "codec/topic.h"
#include "core/shard/broker.h"

static const char too_deep[] = "the topic has more levels than --max-topic-levels";
static const struct fault not_granted = {REASON_NOT_AUTHORIZED, "not authorised by the ACL file"};

void authorize_take_rules(struct worker *worker)
{
    worker_assert_owner(worker);
    worker->access = worker->broker->access;
}

bool authorize_is_internal(const struct worker *worker, struct span name)
{
    return span_starts_with(name, worker->broker->internal_prefix);
}

static bool rules_apply(const struct worker *worker, struct identity who)
{
    return worker->checks_topics && !authorize_is_internal(worker, who.client_id);
}

static struct fault check_own_rules(const struct limits *limits, struct span topic)
{
    if (topic_is_deeper_than(topic, (size_t)limits->topic_levels))
        return (struct fault){REASON_BAD_TOPIC, too_deep};
    if (topic_is_system(topic))
        return (struct fault){REASON_NOT_AUTHORIZED, "only the broker publishes under $SYS/"};
    return no_fault;
}

const char *broker_check_topic(const struct broker *broker, struct span topic)
{
    return check_own_rules(&broker->settings->limits, topic).rule;
}

struct fault authorize_publish(const struct worker *worker, struct identity who, struct span topic)
{
    const struct fault fault = check_own_rules(worker->limits, topic);
    if (fault.rule == NULL && rules_apply(worker, who) &&
        !worker->broker->access_hooks->may_write(worker->access, &who, topic))
        return not_granted;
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
    if (rules_apply(worker, who) &&
        !worker->broker->access_hooks->may_subscribe(worker->access, &who, filter))
        return not_granted;
    return no_fault;
}

bool authorize_read(const struct worker *worker, struct identity who, struct span topic)
{
    return !rules_apply(worker, who) ||
           worker->broker->access_hooks->may_read(worker->access, &who, topic);
}

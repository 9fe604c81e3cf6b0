#include "core/shard/authorize.h"

#include "codec/topic.h"

static const char too_deep[] = "the topic has more levels than --max-topic-levels";

bool permit_is_trusted(struct span name)
{
    return span_starts_with(name, span_of(TRUSTED_PREFIX));
}

static bool rules_apply(const struct worker *worker, struct identity who)
{
    return worker->checks_topics && !permit_is_trusted(who.client_id);
}

static struct fault check_own_rules(const struct worker *worker, struct span topic)
{
    if (topic_is_deeper_than(topic, worker->limits->topic_levels))
        return (struct fault){REASON_BAD_TOPIC, too_deep};
    if (topic_is_system(topic))
        return (struct fault){REASON_NOT_AUTHORIZED, "only the broker publishes under $SYS/"};
    return no_fault;
}

struct fault permit_write(const struct worker *worker, struct identity who, struct span topic)
{
    const struct fault fault = check_own_rules(worker, topic);
    if (fault.rule == NULL && rules_apply(worker, who) &&
        !access_may_write(worker->access, &who, topic))
        return (struct fault){REASON_NOT_AUTHORIZED, "not authorised by the ACL file"};
    return fault;
}

struct fault permit_publish(const struct session *session, struct span topic)
{
    if (!session->worker->checks_topics)
        return check_own_rules(session->worker, topic);
    return permit_write(session->worker, session_identity(session), topic);
}

struct fault permit_subscribe(const struct session *session, struct span filter)
{
    const struct worker *worker = session->worker;
    const struct identity who = session_identity(session);
    if (topic_is_shared(filter)) {
        struct span group;
        const char *rule = topic_split_shared(filter, &group, &filter);
        if (rule != NULL)
            return (struct fault){REASON_BAD_FILTER, rule};
        if (permit_is_trusted(group) && !permit_is_trusted(who.client_id))
            return (struct fault){REASON_NOT_AUTHORIZED, "that group is the bridge's"};
    }
    if (topic_is_deeper_than(filter, worker->limits->topic_levels))
        return (struct fault){REASON_BAD_FILTER, too_deep};
    if (rules_apply(worker, who) && !access_may_subscribe(worker->access, &who, filter))
        return (struct fault){REASON_NOT_AUTHORIZED, "not authorised by the ACL file"};
    return no_fault;
}

bool permit_read_by_rules(const struct worker *worker, struct identity who, struct span topic)
{
    return !rules_apply(worker, who) || access_may_read(worker->access, &who, topic);
}

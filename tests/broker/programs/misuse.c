/* Breaks one of the core's rules of ownership on purpose, so that test_assertions.c can see the
 * assertion fire. With the argument "nothing" it does the same things properly, and exits 0. */
#include "core/session/session_subscriptions.h"
#include "core/shard/broker.h"
#include "core/shard/upcalls.h"

static const char *misuse;
static struct worker *only_worker;

static bool is_misuse(const char *name)
{
    return strcmp(misuse, name) == 0;
}

static void publish(struct worker *worker)
{
    route_internal_publish(worker, (struct message_content){.topic = span_of("lamp")}, NULL);
}

static void forget_rules(void *context)
{
    (void)context;
}

/* Routing calls this for each subscriber. */
static bool authorize(void *context, const char *client_id, const char *user,
                      enum ninemq_action action, const char *topic)
{
    (void)context;
    (void)client_id;
    (void)user;
    (void)topic;
    if (action == NINEMQ_DELIVER && is_misuse("re-entry"))
        publish(only_worker);
    return true;
}

static void subscribe_and_publish(struct worker *worker)
{
    only_worker = worker;
    struct session *session = session_new(worker, (struct identity){span_of("a"), {0}}, 0, 0);
    session_subscribe(session, &(struct subscription_request){.filter = span_of("lamp")});
    publish(worker);
}

static void take_both(struct lock *first, struct lock *second)
{
    lock_acquire(first);
    lock_acquire(second);
    lock_release(second);
    lock_release(first);
}

int main(int argc, char **argv)
{
    static const struct settings settings;
    const struct event_loop_group_options one_loop = {.name = "worker", .loops = 1};
    struct broker_options options = {.settings = &settings,
                                     .hooks.authorize = authorize,
                                     .rules.release = forget_rules,
                                     .internal_prefix = "$"};
    struct broker *broker;
    misuse = argc > 1 ? argv[1] : "nothing";
    if (event_loop_group_start(&options.loops, &one_loop) < 0 ||
        broker_start(&broker, &options) < 0)
        return 1;

    broker_on_each_worker(broker, subscribe_and_publish);
    if (is_misuse("owner"))
        session_find(only_worker, span_of("a"));
    if (is_misuse("lock-order"))
        take_both(&broker->retained.lock, &broker->full_groups.lock);
    take_both(&broker->full_groups.lock, &broker->retained.lock);

    const int result = broker_stop(broker);
    event_loop_group_shutdown(options.loops, 0);
    broker_free(broker);
    return result < 0;
}

#include "core/routing/sys_counters.h"

#include "base/account.h"
#include "base/text.h"
#include "base/time_units.h"
#include "core/shard/broker.h"
#include "core/shard/upcalls.h"
#include "reactor/memory.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_COUNTERS = 32,
};

struct sys_counters {
    struct broker *broker;
    struct timer timer;
    uint64_t published[MAX_COUNTERS]; /* the value of each, when it was last published */
    uint64_t most_clients;
    bool has_published;
};

/* Takes over `value`. */
static void publish_value(struct broker *broker, const char *name, struct text *value)
{
    struct text topic = {0};
    text_printf(&topic, "$SYS/broker/%s", name);
    const struct message_content message = {
        .topic = text_span(&topic), .payload = text_span(value), .retain = true};
    route_internal_publish(&broker->workers[0], message, NULL);
    text_free(&topic);
    text_free(value);
}

static struct event_loop_stats traffic_of(const struct broker *broker)
{
    struct event_loop_stats total = {0};
    for (size_t i = 0; i < broker->worker_count; i++) {
        const struct event_loop_stats stats = event_loop_stats(broker->workers[i].loop);
        total.bytes_read += stats.bytes_read;
        total.bytes_written += stats.bytes_written;
    }
    return total;
}

static void publish_changed_counters(struct broker *broker)
{
    struct sys_counters *sys = broker->sys_counters;
    const struct event_loop_stats traffic = traffic_of(broker);
    const uint64_t connected = broker_total(broker, COUNT_CONNECTED);
    const uint64_t sessions = broker_total(broker, COUNT_SESSIONS);
    const uint64_t sent = broker_total(broker, COUNT_PUBLISHES_SENT);
    const uint64_t retained = broker->retained.count;
    if (connected > sys->most_clients)
        sys->most_clients = connected;
    const struct {
        const char *name;
        uint64_t value;
    } counters[] = {
        {"clients/connected", connected},
        {"clients/disconnected", sessions > connected ? sessions - connected : 0},
        {"clients/total", sessions},
        {"clients/maximum", sys->most_clients},
        {"clients/expired", broker_total(broker, COUNT_SESSIONS_EXPIRED)},
        {"subscriptions/count", broker_total(broker, COUNT_SUBSCRIPTIONS)},
        {"shared_subscriptions/count", broker_total(broker, COUNT_SHARED_SUBSCRIPTIONS)},
        {"retained messages/count", retained},
        {"store/messages/count", broker_total(broker, COUNT_QUEUED) + retained},
        {"delayed messages/count", broker->delayed_count},
        {"messages/received", broker_total(broker, COUNT_PACKETS_RECEIVED)},
        {"messages/sent", broker_total(broker, COUNT_REPLIES_SENT) + sent},
        {"publish/messages/received", broker_total(broker, COUNT_PUBLISHES_RECEIVED)},
        {"publish/messages/sent", sent},
        {"publish/messages/dropped", broker_total(broker, COUNT_DROPPED)},
        {"publish/bytes/received", broker_total(broker, COUNT_PAYLOAD_BYTES_RECEIVED)},
        {"publish/bytes/sent", broker_total(broker, COUNT_PAYLOAD_BYTES_SENT)},
        {"bytes/received", traffic.bytes_read},
        {"bytes/sent", traffic.bytes_written},
        {"heap/current", account_used()},
    };
    _Static_assert(sizeof counters / sizeof counters[0] <= MAX_COUNTERS, "room for each");
    for (size_t i = 0; i < sizeof counters / sizeof counters[0]; i++) {
        if (sys->has_published && counters[i].value == sys->published[i])
            continue;
        struct text value = {0};
        sys->published[i] = counters[i].value;
        text_printf(&value, "%" PRIu64, counters[i].value);
        publish_value(broker, counters[i].name, &value);
    }
    sys->has_published = true;
}

static void publish_counters(struct timer *timer)
{
    struct broker *broker = CONTAINER_OF(timer, struct sys_counters, timer)->broker;
    if (broker->workers[0].stopping)
        return;
    struct text uptime = {0};
    text_printf(&uptime, "%" PRIu64 " seconds", broker_stats(broker).uptime_ms / MS_PER_SECOND);
    publish_value(broker, "uptime", &uptime);
    publish_changed_counters(broker);
    event_loop_schedule(broker->workers[0].loop, timer,
                        broker->settings->sys_interval_seconds * MS_PER_SECOND);
}

static void start_on_loop(void *context)
{
    struct broker *broker = context;
    struct text version = {0};
    text_printf(&version, "ninemq version %s", BROKER_VERSION);
    publish_value(broker, "version", &version);
    publish_counters(&broker->sys_counters->timer);
}

void sys_counters_start(struct broker *broker)
{
    if (broker->settings->sys_interval_seconds == 0)
        return;
    broker->sys_counters = reactor_alloc(sizeof *broker->sys_counters);
    *broker->sys_counters = (struct sys_counters){.broker = broker, .timer.run = publish_counters};
    event_loop_call(broker->workers[0].loop, start_on_loop, broker);
}

void sys_counters_free(struct broker *broker)
{
    free(broker->sys_counters);
}

#include "core/routing/sys.h"

#include "base/account.h"
#include "base/text.h"
#include "base/wall_clock.h"
#include "core/session/session.h"
#include "core/shard/broker.h"
#include "reactor/memory.h"

#include <inttypes.h>

/* Starts the event's JSON, or returns false if nobody is listening. `channel` may be NULL. */
static bool begin_event(struct text *json, const char *topic, const struct session *session,
                        const struct channel *channel)
{
    if (!route_may_have_audience(session->worker, span_of(topic)))
        return false;
    text_printf(json, "{\"client\":");
    text_append_json(json, session_client_id(session));
    if (channel != NULL) {
        char address[CHANNEL_ADDRESS_SIZE];
        channel_peer(channel, address);
        text_printf(json, ",\"user\":");
        text_append_json(json, session->user);
        text_printf(json, ",\"address\":");
        text_append_json(json, span_of(address));
    }
    return true;
}

static void publish_event(struct text *json, const char *topic, const struct session *session)
{
    text_printf(json, "}");
    const struct message_content event = {
        .topic = span_of(topic), .payload = text_span(json), .qos = 1};
    route_unanswered(session->worker, event, NULL);
    text_free(json);
}

void sys_announce_online(struct session *session, const struct channel *channel)
{
    const char *topic = "$SYS/clients/online";
    struct text json = {0};
    if (begin_event(&json, topic, session, channel))
        publish_event(&json, topic, session);
}

void sys_announce_offline(struct session *session, const struct channel *channel,
                          const char *reason)
{
    const char *topic = "$SYS/clients/offline";
    struct text json = {0};
    if (!begin_event(&json, topic, session, channel))
        return;
    text_printf(&json, ",\"reason\":");
    text_append_json(&json, span_of(reason));
    publish_event(&json, topic, session);
}

void sys_announce_drops(struct session *session, uint64_t count)
{
    const char *topic = "$SYS/clients/dropped";
    struct text json = {0};
    if (session->worker->stopping || !begin_event(&json, topic, session, NULL))
        return;
    text_printf(&json, ",\"dropped\":%" PRIu64, count);
    publish_event(&json, topic, session);
}

/* Takes over `value`. */
static void publish_value(struct broker *broker, const char *name, struct text *value)
{
    struct text topic = {0};
    text_printf(&topic, "$SYS/broker/%s", name);
    const struct message_content message = {
        .topic = text_span(&topic), .payload = text_span(value), .retain = true};
    route_unanswered(&broker->workers[0], message, NULL);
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
    struct sys *sys = &broker->sys;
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
    _Static_assert(sizeof counters / sizeof counters[0] <= SYS_MAX_COUNTERS, "room for each");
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
    struct broker *broker = CONTAINER_OF(timer, struct broker, sys.timer);
    const uint64_t now = wall_clock_ms();
    struct text uptime = {0};
    if (broker->workers[0].stopping)
        return;
    text_printf(&uptime, "%" PRIu64 " seconds",
                now > broker->started_at ? (now - broker->started_at) / MS_PER_SECOND : 0);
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
    broker->sys.timer.run = publish_counters;
    publish_counters(&broker->sys.timer);
}

void sys_start(struct broker *broker)
{
    if (broker->settings->sys_interval_seconds > 0)
        event_loop_call(broker->workers[0].loop, start_on_loop, broker);
}

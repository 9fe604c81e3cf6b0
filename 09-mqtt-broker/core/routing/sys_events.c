#include "core/routing/sys_events.h"

#include "base/text.h"
#include "core/routing/route.h"
#include "core/shard/upcalls.h"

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
    route_internal_publish(session->worker, event, NULL);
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

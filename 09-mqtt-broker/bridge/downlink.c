#include "bridge/downlink.h"

#include "codec/topic.h"
#include "reactor/log.h"
#include "reactor/memory.h"

static void local_acknowledged(struct link *local, uint16_t id)
{
    struct downlink *downlink = CONTAINER_OF(local, struct downlink, local);
    downlink->sent++;
    link_acknowledge(downlink->remote, id);
}

static void local_writable(struct link *local)
{
    const struct downlink *downlink = CONTAINER_OF(local, struct downlink, local);
    if (downlink->remote->context != NULL)
        link_set_reading(downlink->remote, true);
}

void downlink_init(struct downlink *downlink, struct link *remote)
{
    downlink->remote = remote;
    downlink->local = (struct link){
        .broker = remote->broker,
        .loop = remote->loop,
        .client_id = BRIDGE_PREFIX "-down",
        .clean_session = true,
        .acknowledged = local_acknowledged,
        .writable = local_writable,
    };
}

static bool prefixes_cover(struct string_list prefixes, struct span topic)
{
    for (size_t i = 0; i < prefixes.count; i++) {
        if (topic_is_under(topic, span_of(prefixes.items[i])))
            return true;
    }
    return false;
}

/* What our broker would refuse every time must not be sent again for ever. The far side can also
 * remember subscriptions from an earlier configuration, and those could make a loop. */
static const char *lasting_refusal(const struct downlink *downlink, const struct packet *packet)
{
    const struct broker *broker = downlink->local.broker;
    if (!prefixes_cover(downlink->remote->prefixes, packet->publish.topic))
        return "it is under no --bridge-down prefix";
    if (packet->bytes.length > broker_settings(broker)->limits.packet_bytes)
        return "it is larger than --max-packet-size";
    return broker_check_topic(broker, packet->publish.topic);
}

void downlink_forward(struct downlink *downlink, const struct packet *packet)
{
    const struct publish *publish = &packet->publish;
    if (!downlink->local.is_ready) { /* unacknowledged, QoS 1 comes again on the next connection */
        if (publish->qos == 0)
            broker_count_drop(downlink->local.broker, downlink->local.loop);
        return;
    }
    const char *refusal = lasting_refusal(downlink, packet);
    if (refusal != NULL) {
        reactor_log("bridge: dropped the far side's message to \"%.*s\": %s",
                    SPAN_ARGUMENTS(publish->topic), refusal);
        broker_count_drop(downlink->local.broker, downlink->local.loop);
        if (publish->qos > 0)
            link_acknowledge(downlink->remote, packet->id);
        return;
    }
    handler_write_bytes(downlink->local.context, packet->bytes.data, packet->bytes.length);
    downlink->sent += publish->qos == 0;
    if (!link_is_writable(&downlink->local))
        link_set_reading(downlink->remote, false);
}

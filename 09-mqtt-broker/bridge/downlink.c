#include "bridge/downlink.h"

#include "bridge/names.h"
#include "codec/topic.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#include <inttypes.h>

enum {
    DROPS_ALWAYS_LOGGED = 8,
};

static void update_reading(struct link *local)
{
    const struct downlink *downlink = CONTAINER_OF(local, struct downlink, local);
    link_set_reading(downlink->remote, link_has_room(local));
}

/* Our broker refuses a message by closing the local link, so a PUBACK never says "try again". */
static void local_acknowledged(struct link *local, uint16_t id, uint8_t reason)
{
    struct downlink *downlink = CONTAINER_OF(local, struct downlink, local);
    downlink->sent += reason < REASON_UNSPECIFIED;
    link_acknowledge(downlink->remote, id);
    update_reading(local);
}

void downlink_init(struct downlink *downlink, struct link *remote, const struct topics *topics)
{
    downlink->remote = remote;
    downlink->topics = topics;
    downlink->local = (struct link){
        .broker = remote->broker,
        .loop = remote->loop,
        .login = {.client_id = BRIDGE_PREFIX "-down", .clean_session = true},
        .acknowledged = local_acknowledged,
        .writable = update_reading,
    };
    down_sync_init(&downlink->sync, &downlink->local, remote, topics);
}

/* Returns why our broker could never take this message, or NULL. The remote session may still have
 * subscriptions from an earlier configuration, and forwarding their messages could make a loop. */
static const char *lasting_refusal(const struct downlink *downlink, const struct incoming *message)
{
    if (message->defect != NULL)
        return message->defect;
    if (!topics_come_down(downlink->topics, message->content.topic))
        return "it matches no --bridge-down filter";
    if (!link_can_carry(&downlink->local, &message->content))
        return "it is larger than --max-packet-size";
    return broker_check_topic(downlink->local.broker, message->content.topic);
}

/* After the first few drops it logs only the 16th, the 32nd and so on. */
static void note_drop(struct downlink *downlink, struct span remote_topic, const char *cause)
{
    const uint64_t count = ++downlink->drops;
    broker_count_drop(downlink->local.broker, downlink->local.loop);
    if (count <= DROPS_ALWAYS_LOGGED || (count & (count - 1)) == 0)
        reactor_log_at(REACTOR_LOG_WARNING,
                       "bridge: dropped the remote broker's message to \"%.*s\": %s (%" PRIu64
                       " so far)",
                       SPAN_ARGUMENTS(remote_topic), cause, count);
}

/* We have had to drop a topic's new retained message. No copy is better than an old one. */
static void clear_stale_copy(struct downlink *downlink, struct span topic)
{
    const struct message_content clear = {.topic = topic, .retain = true};
    if (topics_come_down(downlink->topics, topic) && topic_check_name(topic) == NULL &&
        retained_scan_topic(downlink->local.broker, topic, NULL, NULL))
        link_publish(&downlink->local, &clear, 0, false);
}

void downlink_forward(struct downlink *downlink, const struct incoming *remote_message)
{
    struct incoming message = *remote_message;
    struct message_content *content = &message.content;
    if (!downlink->local.is_connected) {
        /* We do not acknowledge it, so at QoS 1 it comes again on the next connection. */
        if (content->qos == 0)
            note_drop(downlink, content->topic, "our own broker cannot take it now");
        return;
    }
    content->topic = topics_to_local(downlink->topics, content->topic);
    const char *refusal = lasting_refusal(downlink, &message);
    if (refusal != NULL) {
        note_drop(downlink, remote_message->content.topic, refusal);
        if (content->retain)
            clear_stale_copy(downlink, content->topic);
    }
    if (refusal == NULL && down_sync_is_news(&downlink->sync, &message)) {
        content->retain &= downlink->remote->version == MQTT_5; /* down_sync.h says why */
        link_publish(&downlink->local, content, message.id, false);
        downlink->sent += content->qos == 0;
    } else if (content->qos > 0) {
        link_acknowledge(downlink->remote, message.id);
    }
    update_reading(&downlink->local);
}

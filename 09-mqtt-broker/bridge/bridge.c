/* Puts the bridge's parts together, and keeps the remote link open: which address to try,
 * and when. */
#include "bridge/bridge.h"

#include "bridge/dialer.h"
#include "bridge/downlink.h"
#include "bridge/up_sync.h"
#include "codec/topic.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>

enum {
    SHORTEST_BACK_OFF_MS = 100,
    LONGEST_BACK_OFF_MS = 5000,
    UP_ONLY_MS = 5000,
    START_TIMEOUT_SECONDS = 60,
    IDENTIFIERS_SIZE = 16, /* what subscription identifiers may add to a packet from the remote */
};

struct bridge {
    const struct bridge_settings *settings;
    struct topics topics;
    struct link remote;
    struct dialer dialer;
    struct uplink uplink;
    struct up_sync up_sync;
    struct downlink downlink;
    struct timer retry;
    struct timer hang_up; /* runs while the downlink's local link is lost and the remote is not */
    uint64_t back_off_ms;
    uint64_t progress_mark; /* how many messages had been forwarded at the last lost connection */
    size_t address_index;
    size_t failures;                  /* failed attempts since the last connection */
    const char *_Atomic connected_to; /* NULL until the remote link is ready */
    bool had_queued_messages;         /* this connection has brought messages from an outage */
    sem_t started;
};

static struct bridge *bridge_of(struct link *remote)
{
    return CONTAINER_OF(remote, struct bridge, remote);
}

static const char *current_address(const struct bridge *bridge)
{
    return bridge->settings->addresses.items[bridge->address_index];
}

static void ignore_result(void *context, int result)
{
    (void)context;
    (void)result;
}

/* Tells our own subscribers whether the bridge is connected, on the topic that mosquitto uses. */
static void publish_state(const struct bridge *bridge)
{
    struct text topic = {0};
    text_printf(&topic, "$SYS/broker/connection/%s/state", bridge->settings->client_id);
    const struct message_content state = {.topic = text_span(&topic),
                                          .payload = span_of(bridge->connected_to ? "1" : "0"),
                                          .qos = 1,
                                          .retain = true};
    if (topic.length <= UINT16_MAX && topic_check_name(state.topic) == NULL)
        broker_publish(bridge->remote.broker, bridge->remote.loop, state, ignore_result, NULL);
    text_free(&topic);
}

/* ---- Connecting */

/* The remote broker may send as soon as it has our CONNECT, so the downlink is opened first. */
static void try_to_connect(struct timer *timer)
{
    struct bridge *bridge = CONTAINER_OF(timer, struct bridge, retry);
    if (broker_is_stopping(bridge->remote.broker))
        return;
    if (link_is_idle(&bridge->remote) && link_is_idle(&bridge->downlink.local))
        link_open_local(&bridge->downlink.local);
    else
        event_loop_schedule(bridge->remote.loop, timer, SHORTEST_BACK_OFF_MS);
}

static void downlink_connected(struct link *local)
{
    struct bridge *bridge = CONTAINER_OF(local, struct bridge, downlink.local);
    dialer_start(&bridge->dialer, current_address(bridge));
}

static void become_ready(struct bridge *bridge)
{
    reactor_log_at(REACTOR_LOG_INFO, "bridge: connected to %s in MQTT %s", current_address(bridge),
                   bridge->remote.version == MQTT_5 ? "5" : "3.1.1");
    bridge->connected_to = current_address(bridge);
    publish_state(bridge);
    up_sync_remote_ready(&bridge->up_sync);
    uplink_remote_ready(&bridge->uplink);
}

static void remote_connected(struct link *remote)
{
    struct bridge *bridge = bridge_of(remote);
    bridge->had_queued_messages = false;
    dialer_connected(&bridge->dialer);
    up_sync_remote_connected(&bridge->up_sync);
    if (bridge->topics.down.count > 0)
        down_sync_start(&bridge->downlink.sync);
    else
        become_ready(bridge);
}

/* A SUBACK that comes when the link is ready already is the audit's, which may well be refused. */
static void remote_subscribed(struct link *remote, uint8_t reason)
{
    struct bridge *bridge = bridge_of(remote);
    if (bridge->connected_to != NULL) {
        if (reason < REASON_UNSPECIFIED)
            up_sync_audit_granted(&bridge->up_sync);
        return;
    }
    if (reason >= REASON_UNSPECIFIED)
        reactor_log_at(REACTOR_LOG_WARNING,
                       "bridge: the remote broker refused a --bridge-down filter: %s",
                       client_reason_text(reason));
    become_ready(bridge);
}

/* ---- Losing the connection */

/* The gap shrinks only when messages have got through. A server that accepts our CONNECT and then
 * hangs up would otherwise be asked ten times a second. */
static void back_off(struct bridge *bridge)
{
    const uint64_t progress =
        bridge->uplink.sent + bridge->uplink.dead_letter.count + bridge->downlink.sent;
    bridge->back_off_ms =
        progress != bridge->progress_mark ? SHORTEST_BACK_OFF_MS : 2 * bridge->back_off_ms;
    if (bridge->back_off_ms > LONGEST_BACK_OFF_MS)
        bridge->back_off_ms = LONGEST_BACK_OFF_MS;
    bridge->progress_mark = progress;
    bridge->address_index = (bridge->address_index + 1) % bridge->settings->addresses.count;
    event_loop_schedule(bridge->remote.loop, &bridge->retry, bridge->back_off_ms);
}

static void remote_lost(struct link *remote, const char *cause)
{
    struct bridge *bridge = bridge_of(remote);
    if (dialer_try_again(&bridge->dialer))
        return;
    if (bridge->connected_to != NULL) {
        bridge->connected_to = NULL;
        bridge->failures = 0;
        publish_state(bridge);
    }
    /* Each address's first failure is a warning. The rest of a long outage shows only at debug. */
    const bool is_news = bridge->failures++ <= bridge->settings->addresses.count;
    if (!broker_is_stopping(remote->broker))
        reactor_log_at(is_news ? REACTOR_LOG_WARNING : REACTOR_LOG_DEBUG,
                       "bridge: no connection to %s: %s; retrying", current_address(bridge), cause);
    event_loop_cancel(remote->loop, &bridge->hang_up);
    /* If the local link stayed open, a late PUBACK from it would go to the next connection. */
    link_close(&bridge->downlink.local);
    down_sync_stop(&bridge->downlink.sync);
    up_sync_remote_lost(&bridge->up_sync);
    uplink_remote_lost(&bridge->uplink);
    back_off(bridge);
}

/* A broker sends an unacknowledged message again only on a new connection. */
static void hang_up(struct timer *timer)
{
    link_fail(&CONTAINER_OF(timer, struct bridge, hang_up)->remote,
              "our own broker cannot take its messages now");
}

/* Our broker has refused a message. We keep the connection for a while, for the uplink's sake. The
 * same message will come first on the next connection, so if we hung up at once, nothing would ever
 * go up. And it may be the uplink's own queue that has used up the memory. */
static void downlink_lost(struct link *local, const char *cause)
{
    (void)cause; /* our broker has logged it */
    struct bridge *bridge = CONTAINER_OF(local, struct bridge, downlink.local);
    if (!bridge->remote.is_connected || broker_is_stopping(local->broker)) {
        hang_up(&bridge->hang_up);
        return;
    }
    down_sync_stop(&bridge->downlink.sync);
    link_set_reading(&bridge->remote, true);
    event_loop_schedule(local->loop, &bridge->hang_up, UP_ONLY_MS);
}

/* ---- Messages */

/* A replay waits in the remote broker's queue behind the messages of an outage, and behind the live
 * ones that join the queue while those are sent. The audit subscribes last, so its replay also
 * waits behind that of the down filters. */
static void prolong_replay_waits(struct bridge *bridge, const struct incoming *message)
{
    struct down_sync *down_sync = &bridge->downlink.sync;
    bridge->had_queued_messages |= down_sync_may_be_from_outage(down_sync, message);
    down_sync->replay.has_heard |= bridge->had_queued_messages;
    bridge->up_sync.audit.has_heard |= bridge->had_queued_messages || message->content.retain;
}

static void remote_received(struct link *remote, const struct incoming *message)
{
    struct bridge *bridge = bridge_of(remote);
    if (message->identifier == UP_AUDIT_IDENTIFIER && message->content.qos == 0) {
        up_sync_audit_message(&bridge->up_sync, &message->content);
        return;
    }
    prolong_replay_waits(bridge, message);
    downlink_forward(&bridge->downlink, message);
}

static void remote_acknowledged(struct link *remote, uint16_t id, uint8_t reason)
{
    uplink_remote_acknowledged(&bridge_of(remote)->uplink, id, reason);
}

static void remote_writable(struct link *remote)
{
    uplink_remote_writable(&bridge_of(remote)->uplink);
}

/* ---- Start and stop, on the main thread */

struct stored_queues {
    struct string_list up;
    size_t still_wanted;
};

/* A stored queue whose filter is no longer configured must take no new messages. It keeps those
 * that it has until a bridge has sent them. */
static bool is_old_queue(void *context, struct span name, bool has_messages)
{
    struct stored_queues *queues = context;
    if (!span_starts_with(name, span_of(BRIDGE_QUEUE_HEAD)))
        return false;
    const struct span filter = span_after(name, strlen(BRIDGE_QUEUE_HEAD));
    for (size_t i = 0; i < queues->up.count; i++) {
        if (span_equals(filter, span_of(queues->up.items[i]))) {
            queues->still_wanted++;
            return false;
        }
    }
    if (has_messages)
        reactor_log_at(REACTOR_LOG_WARNING,
                       "bridge: messages under \"%.*s\" still wait from an earlier --bridge-up",
                       SPAN_ARGUMENTS(filter));
    return true;
}

static struct bridge *new_bridge(struct broker *broker, bool has_kept_queues)
{
    const struct bridge_settings *settings = &broker_settings(broker)->bridge;
    struct bridge *bridge = reactor_alloc(sizeof *bridge);
    *bridge = (struct bridge){
        .settings = settings,
        .remote = {.broker = broker,
                   .loop = broker_loop(broker, 0),
                   .login = {.client_id = settings->client_id,
                             .user = settings->user,
                             .password = settings->password},
                   .connected = remote_connected,
                   .subscribed = remote_subscribed,
                   .received = remote_received,
                   .acknowledged = remote_acknowledged,
                   .writable = remote_writable,
                   .lost = remote_lost},
        .dialer.remote = &bridge->remote,
        .retry.run = try_to_connect,
        .hang_up.run = hang_up,
        .back_off_ms = SHORTEST_BACK_OFF_MS / 2,
    };
    topics_init(&bridge->topics, settings);
    bridge->remote.largest_packet = (size_t)broker_settings(broker)->limits.packet_bytes +
                                    strlen(bridge->topics.remote_head) + IDENTIFIERS_SIZE;
    uplink_init(&bridge->uplink, &bridge->remote, &bridge->topics);
    up_sync_init(&bridge->up_sync, &bridge->uplink, has_kept_queues);
    downlink_init(&bridge->downlink, &bridge->remote, &bridge->topics);
    bridge->downlink.local.connected = downlink_connected;
    bridge->downlink.local.lost = downlink_lost;
    return bridge;
}

static void start_on_loop(void *context)
{
    struct bridge *bridge = context;
    publish_state(bridge);
    uplink_start(&bridge->uplink, &bridge->started);
    try_to_connect(&bridge->retry);
}

int bridge_start(struct bridge **bridge, struct broker *broker)
{
    const struct bridge_settings *settings = &broker_settings(broker)->bridge;
    struct stored_queues queues = {.up = settings->up};
    *bridge = NULL;
    broker_retire_groups(broker, is_old_queue, &queues);
    if (settings->addresses.count == 0)
        return 0;

    *bridge = new_bridge(broker, queues.still_wanted == settings->up.count);
    const struct timespec deadline = {.tv_sec = time(NULL) + START_TIMEOUT_SECONDS};
    int result = sem_init(&(*bridge)->started, 0, 0);
    if (result == 0) {
        event_loop_call(broker_loop(broker, 0), start_on_loop, *bridge);
        result = sem_timedwait(&(*bridge)->started, &deadline);
    }
    result = result < 0 ? -errno : 0;
    if (result < 0)
        reactor_log("cannot set up the bridge's queue: %s", strerror(-result));
    return result;
}

static struct bridge_status status_of(const struct bridge *bridge)
{
    return (struct bridge_status){
        .address = bridge->connected_to,
        .sent_up = bridge->uplink.sent,
        .sent_down = bridge->downlink.sent,
        .dead_letters = bridge->uplink.dead_letter.count,
    };
}

struct bridge_watch bridge_watch(const struct bridge *bridge)
{
    return (struct bridge_watch){bridge, status_of};
}

void bridge_free(struct bridge *bridge)
{
    if (bridge == NULL)
        return;
    dialer_free(&bridge->dialer);
    down_sync_free(&bridge->downlink.sync);
    up_sync_free(&bridge->up_sync);
    uplink_free(&bridge->uplink);
    topics_free(&bridge->topics);
    free(bridge);
}

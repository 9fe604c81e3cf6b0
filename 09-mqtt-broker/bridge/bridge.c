/* Keeps the links open: which address to try, and when. */
#include "bridge/bridge.h"

#include "bridge/downlink.h"
#include "bridge/uplink.h"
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
};

struct bridge {
    const struct bridge_settings *settings;
    struct link remote;
    struct uplink uplink;
    struct downlink downlink;
    struct timer retry;
    struct timer hang_up; /* runs while the way down is lost and the remote link is not */
    uint64_t back_off_ms;
    uint64_t progress_mark; /* messages forwarded when the last connection was lost */
    size_t address_index;
    size_t failures; /* attempts since the last connection */
    const char *_Atomic connected_to;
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

/* The far side may send as soon as it has our CONNECT, so the way down is opened first. */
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

static void way_down_ready(struct link *local)
{
    struct bridge *bridge = CONTAINER_OF(local, struct bridge, downlink.local);
    link_open_remote(&bridge->remote, current_address(bridge));
}

/* Only messages that got through show that the far side works: one that takes our CONNECT and then
 * hangs up must not be hammered. */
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

/* The way down goes too, so that no late acknowledgement reaches the next connection. */
static void remote_lost(struct link *remote, const char *cause)
{
    struct bridge *bridge = bridge_of(remote);
    if (bridge->connected_to != NULL)
        bridge->failures = 0;
    /* Each address's first failure is news; the rest of a long outage is not. */
    if (!broker_is_stopping(remote->broker) &&
        bridge->failures++ <= bridge->settings->addresses.count)
        reactor_log("bridge: no connection to %s: %s; retrying", current_address(bridge), cause);
    bridge->connected_to = NULL;
    event_loop_cancel(remote->loop, &bridge->hang_up);
    link_close(&bridge->downlink.local);
    uplink_remote_lost(&bridge->uplink);
    back_off(bridge);
}

/* Hanging up is how we have the far side send again what our broker did not take. */
static void hang_up(struct timer *timer)
{
    link_fail(&CONTAINER_OF(timer, struct bridge, hang_up)->remote,
              "our own broker cannot take its messages now");
}

/* The same message comes first on the next connection. If we hung up at once nothing would ever go
 * up, and it may be our own queue that leaves no room for it. */
static void way_down_lost(struct link *local, const char *cause)
{
    (void)cause;
    struct bridge *bridge = CONTAINER_OF(local, struct bridge, downlink.local);
    if (bridge->remote.context == NULL || broker_is_stopping(local->broker)) {
        hang_up(&bridge->hang_up);
        return;
    }
    link_set_reading(&bridge->remote, true);
    event_loop_schedule(local->loop, &bridge->hang_up, UP_ONLY_MS);
}

static void remote_ready(struct link *remote)
{
    struct bridge *bridge = bridge_of(remote);
    reactor_log("bridge: connected to %s", current_address(bridge));
    bridge->connected_to = current_address(bridge);
    uplink_send(&bridge->uplink);
}

static void remote_received(struct link *remote, const struct packet *publish)
{
    downlink_forward(&bridge_of(remote)->downlink, publish);
}

static void remote_acknowledged(struct link *remote, uint16_t id)
{
    uplink_acknowledged(&bridge_of(remote)->uplink, id);
}

static void remote_writable(struct link *remote)
{
    uplink_send(&bridge_of(remote)->uplink);
}

static void start_on_loop(void *context)
{
    struct bridge *bridge = context;
    uplink_start(&bridge->uplink, &bridge->remote, bridge->settings->up, &bridge->started);
    downlink_init(&bridge->downlink, &bridge->remote);
    bridge->downlink.local.ready = way_down_ready;
    bridge->downlink.local.lost = way_down_lost;
    try_to_connect(&bridge->retry);
}

static struct bridge *new_bridge(struct broker *broker)
{
    const struct bridge_settings *settings = &broker_settings(broker)->bridge;
    struct bridge *bridge = reactor_alloc(sizeof *bridge);
    *bridge = (struct bridge){
        .settings = settings,
        .remote = {.broker = broker,
                   .loop = broker_loop(broker, 0),
                   .client_id = settings->client_id,
                   .user = settings->user,
                   .password = settings->password,
                   .filter_head = "",
                   .prefixes = settings->down,
                   .ready = remote_ready,
                   .received = remote_received,
                   .acknowledged = remote_acknowledged,
                   .writable = remote_writable,
                   .lost = remote_lost},
        .retry.run = try_to_connect,
        .hang_up.run = hang_up,
        .back_off_ms = SHORTEST_BACK_OFF_MS / 2,
    };
    return bridge;
}

int bridge_start(struct bridge **bridge, struct broker *broker)
{
    *bridge = NULL;
    uplink_retire_old_queues(broker);
    if (broker_settings(broker)->bridge.addresses.count == 0)
        return 0;

    *bridge = new_bridge(broker);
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
    if (bridge != NULL)
        uplink_free(&bridge->uplink);
    free(bridge);
}

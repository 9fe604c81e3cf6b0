#include "bridge/dialer.h"

#include "base/address.h"
#include "reactor/memory.h"

enum {
    LOOKUP_POLL_MS = 20,
};

/* Returns false if there is no address to connect to, or none yet. */
static bool collect_lookup(struct dialer *dialer)
{
    if (!lookup_poll(dialer->lookup, &dialer->found)) {
        event_loop_schedule(dialer->remote->loop, &dialer->timer, LOOKUP_POLL_MS);
        return false;
    }
    dialer_free(dialer);
    if (dialer->found.count > 0)
        return true;
    link_fail(dialer->remote, dialer->found.failure);
    return false;
}

static void dial(struct timer *timer)
{
    struct dialer *dialer = CONTAINER_OF(timer, struct dialer, timer);
    if (broker_is_stopping(dialer->remote->broker))
        return;
    if (dialer->lookup == NULL || collect_lookup(dialer))
        link_open_remote(dialer->remote, dialer->found.addresses[dialer->current], dialer->port,
                         dialer->version);
}

void dialer_start(struct dialer *dialer, const char *host_and_port)
{
    char host[ADDRESS_HOST_SIZE];
    address_split_remote(host_and_port, host, &dialer->port); /* the settings have checked it */
    dialer->timer.run = dial;
    dialer->lookup = lookup_start(host);
    dialer->current = 0;
    dialer->version = MQTT_5;
    dialer->is_dialing = true;
    dial(&dialer->timer);
}

void dialer_connected(struct dialer *dialer)
{
    dialer->is_dialing = false;
    dialer->has_spoken_5 |= dialer->version == MQTT_5;
}

/* Some old servers hang up on a version that they do not know, without a CONNACK. But so does a
 * server that is just restarting. If it has spoken version 5 before, we assume the latter. */
static bool may_be_too_old(const struct dialer *dialer)
{
    const enum link_ending ending = dialer->remote->ending;
    return dialer->version == MQTT_5 &&
           (ending == LINK_WRONG_VERSION || (ending == LINK_UNANSWERED && !dialer->has_spoken_5));
}

bool dialer_try_again(struct dialer *dialer)
{
    const bool has_next_address =
        dialer->remote->ending == LINK_UNREACHABLE && dialer->current + 1 < dialer->found.count;
    event_loop_cancel(dialer->remote->loop, &dialer->timer);
    dialer_free(dialer);
    dialer->is_dialing &= has_next_address || may_be_too_old(dialer);
    if (!dialer->is_dialing)
        return false;
    dialer->current += has_next_address;
    dialer->version = has_next_address ? MQTT_5 : MQTT_3_1_1;
    event_loop_schedule(dialer->remote->loop, &dialer->timer, 0);
    return true;
}

void dialer_free(struct dialer *dialer)
{
    lookup_release(dialer->lookup);
    dialer->lookup = NULL;
}

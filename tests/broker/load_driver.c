/* An actor's peer batches, so that a publisher which the broker slows never blocks the others. */
#include "load_driver.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    STAMP_BYTES = 8, /* a letter for the publisher, then the serial number */
    DEFAULT_WINDOW = 256,
    STEP_MS = 1,
};

size_t load_driver_serial(const struct received *message)
{
    return strtoul(message->payload + 1, NULL, 10);
}

static void publish_more(struct actor *actor, size_t place)
{
    size_t window = actor->window ? actor->window : DEFAULT_WINDOW;
    size_t size = actor->size > STAMP_BYTES ? actor->size : STAMP_BYTES;
    if (actor->qos == 0 && wire_left(&actor->peer->output) == 0)
        actor->acknowledged = actor->sent;
    char *payload = scratch_allocate(size + 1);
    while (actor->sent < actor->total && actor->sent - actor->acknowledged < window) {
        snprintf(payload, size + 1, "%c%07zu", (char)('a' + place), actor->sent++);
        struct wire_message message = {
            .topic = actor->topic, .payload = payload, .length = size, .qos = actor->qos};
        peer_send_publish(actor->peer, message);
    }
    scratch_free(payload);
}

static void handle_reply(struct actor *actor, const struct received *reply)
{
    if (reply->type == WIRE_DISCONNECT) {
        actor->farewell = reply->code;
        return;
    }
    if (reply->code != 0)
        harness_fail("%s got code %02x in packet %02x", actor->peer->name, reply->code,
                     reply->type);
    if (reply->type == WIRE_PUBREC)
        peer_send_ack(actor->peer, WIRE_PUBREL, reply->id, 0);
    else if (reply->type == WIRE_PUBREL)
        peer_send_ack(actor->peer, WIRE_PUBCOMP, reply->id, 0);
    else if (reply->id != actor->acknowledged++ % UINT16_MAX + 1)
        harness_fail("%s got acknowledgement %u out of order", actor->peer->name, reply->id);
}

static void take_message(struct actor *actor, const struct received *message)
{
    size_t *next = &actor->next[(size_t)(message->payload[0] - 'a') % ACTOR_LIMIT];
    size_t serial = load_driver_serial(message);
    if (message->qos > 0)
        peer_send_ack(actor->peer, message->qos == 1 ? WIRE_PUBACK : WIRE_PUBREC, message->id, 0);
    if (message->dup && serial < *next)
        return;
    if (serial < *next || (serial > *next && !actor->skips))
        harness_fail("%s expected message %zu of publisher %c, but got %zu", actor->peer->name,
                     *next, message->payload[0], serial);
    *next = serial + 1;
    actor->received++;
}

static void take_messages(struct actor *actor)
{
    if (actor->peer->messages.count == 0 || deadline_now_ms() < actor->resumes_at_ms)
        return;
    size_t allowed = actor->pause_ms ? actor->handful : SIZE_MAX;
    for (; allowed > 0 && actor->peer->messages.count > 0; allowed--)
        take_message(actor, peer_receive(actor->peer));
    actor->resumes_at_ms = deadline_now_ms() + actor->pause_ms;
}

/* A slow reader leaves its input in the socket while it has messages in hand. */
static bool is_busy(const struct actor *actor)
{
    return actor->peer->messages.count > 0 && wire_left(&actor->peer->output) == 0;
}

static void act(struct actor *actor, size_t place)
{
    struct peer *peer = actor->peer;
    if (!peer->batching && actor->sent == 0)
        peer->last_id = 0;
    peer->batching = true;
    publish_more(actor, place);
    if (!is_busy(actor))
        peer_exchange(peer, 0);
    while (peer->replies.count > 0)
        handle_reply(actor, peer_try_reply(peer));
    take_messages(actor);
    publish_more(actor, place);
    if (peer->closed && !actor->may_be_closed)
        harness_fail("the broker closed %s (code %02x) after %zu acknowledgements and %zu messages",
                     peer->name, actor->farewell, actor->acknowledged, actor->received);
}

void load_driver_step(struct actor *actors, size_t count)
{
    struct pollfd watches[ACTOR_LIMIT];
    for (size_t i = 0; i < count; i++) {
        const struct peer *peer = actors[i].peer;
        watches[i] =
            (struct pollfd){.fd = peer->closed || is_busy(&actors[i]) ? -1 : peer->fd,
                            .events = wire_left(&peer->output) ? POLLIN | POLLOUT : POLLIN};
    }
    harness_must(poll(watches, count, STEP_MS), "poll");
    for (size_t i = 0; i < count; i++)
        act(&actors[i], i);
}

void load_driver_await_read(struct actor *actor)
{
    peer_send(actor->peer, "c0");
    for (;;) {
        const struct received *reply = peer_try_reply(actor->peer);
        if (!reply)
            harness_fail("the broker closed %s", actor->peer->name);
        if (reply->type == WIRE_PINGRESP)
            return;
        handle_reply(actor, reply);
    }
}

static bool is_done(const struct actor *actor)
{
    return actor->peer->closed ||
           (actor->acknowledged == actor->total && actor->received >= actor->expected &&
            wire_left(&actor->peer->output) == 0);
}

void load_driver_run(struct actor *actors, size_t count)
{
    struct deadline deadline = deadline_start();
    for (size_t i = 0; i < count;) {
        const struct actor *actor = &actors[i];
        size_t before = actor->acknowledged + actor->received;
        if (is_done(actor)) {
            i++;
            continue;
        }
        load_driver_step(actors, count);
        if (actor->acknowledged + actor->received > before)
            deadline = deadline_start();
        if (deadline_left_ms(deadline) == 0)
            harness_fail("%s is stuck at %zu of %zu acknowledgements and %zu of %zu messages",
                         actor->peer->name, actor->acknowledged, actor->total, actor->received,
                         actor->expected);
    }
}

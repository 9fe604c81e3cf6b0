/* The peer buffers what it cannot send yet, so a throttled publisher never blocks the others. */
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

static void publish_more(struct load_client *client, size_t place)
{
    size_t window = client->window ? client->window : DEFAULT_WINDOW;
    size_t size = client->size > STAMP_BYTES ? client->size : STAMP_BYTES;
    if (client->qos == 0 && wire_left(&client->peer->output) == 0)
        client->acknowledged = client->sent;
    char *payload = scratch_allocate(size + 1);
    while (client->sent < client->total && client->sent - client->acknowledged < window) {
        snprintf(payload, size + 1, "%c%07zu", (char)('a' + place), client->sent++);
        struct wire_message message = {
            .topic = client->topic, .payload = payload, .length = size, .qos = client->qos};
        peer_send_publish(client->peer, message);
    }
    scratch_free(payload);
}

static void handle_reply(struct load_client *client, const struct received *reply)
{
    if (reply->type == WIRE_DISCONNECT) {
        client->disconnect_reason = reply->code;
        return;
    }
    if (reply->code != 0)
        harness_fail("%s got code %02x in packet %02x", client->peer->name, reply->code,
                     reply->type);
    if (reply->type == WIRE_PUBREC)
        peer_send_ack(client->peer, WIRE_PUBREL, reply->id, 0);
    else if (reply->type == WIRE_PUBREL)
        peer_send_ack(client->peer, WIRE_PUBCOMP, reply->id, 0);
    else if (reply->id != client->acknowledged++ % UINT16_MAX + 1)
        harness_fail("%s got acknowledgement %u out of order", client->peer->name, reply->id);
}

static void take_message(struct load_client *client, const struct received *message)
{
    size_t *next = &client->next[(size_t)(message->payload[0] - 'a') % LOAD_CLIENT_LIMIT];
    size_t serial = load_driver_serial(message);
    if (message->qos > 0)
        peer_send_ack(client->peer, message->qos == 1 ? WIRE_PUBACK : WIRE_PUBREC, message->id, 0);
    if (message->dup && serial < *next)
        return;
    if (serial < *next || (serial > *next && !client->skips))
        harness_fail("%s expected message %zu of publisher %c, but got %zu", client->peer->name,
                     *next, message->payload[0], serial);
    *next = serial + 1;
    client->received++;
}

static void take_messages(struct load_client *client)
{
    if (client->peer->messages.count == 0 || deadline_now_ms() < client->resumes_at_ms)
        return;
    size_t allowed = client->pause_ms ? client->batch_size : SIZE_MAX;
    for (; allowed > 0 && client->peer->messages.count > 0; allowed--)
        take_message(client, peer_receive(client->peer));
    client->resumes_at_ms = deadline_now_ms() + client->pause_ms;
}

/* A slow reader leaves its input in the socket while it has messages in hand. */
static bool is_busy(const struct load_client *client)
{
    return client->peer->messages.count > 0 && wire_left(&client->peer->output) == 0;
}

static void act(struct load_client *client, size_t place)
{
    struct peer *peer = client->peer;
    if (!peer->batching && client->sent == 0)
        peer->last_id = 0;
    peer->batching = true;
    publish_more(client, place);
    if (!is_busy(client))
        peer_exchange(peer, 0);
    while (peer->replies.count > 0)
        handle_reply(client, peer_try_reply(peer));
    take_messages(client);
    publish_more(client, place);
    if (peer->closed && !client->may_be_closed)
        harness_fail("the broker closed %s (code %02x) after %zu acknowledgements and %zu messages",
                     peer->name, client->disconnect_reason, client->acknowledged, client->received);
}

void load_driver_step(struct load_client *clients, size_t count)
{
    struct pollfd watches[LOAD_CLIENT_LIMIT];
    for (size_t i = 0; i < count; i++) {
        const struct peer *peer = clients[i].peer;
        watches[i] =
            (struct pollfd){.fd = peer->closed || is_busy(&clients[i]) ? -1 : peer->fd,
                            .events = wire_left(&peer->output) ? POLLIN | POLLOUT : POLLIN};
    }
    harness_must(poll(watches, count, STEP_MS), "poll");
    for (size_t i = 0; i < count; i++)
        act(&clients[i], i);
}

void load_driver_await_read(struct load_client *client)
{
    peer_send(client->peer, "c0");
    for (;;) {
        const struct received *reply = peer_try_reply(client->peer);
        if (!reply)
            harness_fail("the broker closed %s", client->peer->name);
        if (reply->type == WIRE_PINGRESP)
            return;
        handle_reply(client, reply);
    }
}

static bool is_done(const struct load_client *client)
{
    return client->peer->closed ||
           (client->acknowledged == client->total && client->received >= client->expected &&
            wire_left(&client->peer->output) == 0);
}

void load_driver_run(struct load_client *clients, size_t count)
{
    struct deadline deadline = deadline_start();
    for (size_t i = 0; i < count;) {
        const struct load_client *client = &clients[i];
        size_t before = client->acknowledged + client->received;
        if (is_done(client)) {
            i++;
            continue;
        }
        load_driver_step(clients, count);
        if (client->acknowledged + client->received > before)
            deadline = deadline_start();
        if (deadline_left_ms(deadline) == 0)
            harness_fail("%s is stuck at %zu of %zu acknowledgements and %zu of %zu messages",
                         client->peer->name, client->acknowledged, client->total, client->received,
                         client->expected);
    }
}

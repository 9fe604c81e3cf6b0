/* Each publisher numbers its messages from 0. It has few packet ids and uses them again at once, so
 * an id that the broker wrongly remembers swallows a message, and one that it forgets
 * doubles one. */
#include "support/load.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PUBLISHERS = 4,
    SUBSCRIBERS = 5,
    AUDIENCES = 4,
    WINDOW = 16,
    MOST_MESSAGES = 1 << 20, /* of one publisher */
    WASTE_EVERY = 8,         /* a large retained value now and then keeps compaction busy */
    WASTE_BYTES = 48 << 10,
    FIRST_FAILURE_CODE = 0x80,
};

struct client {
    const char *id;
    enum wire_level level;
    uint8_t qos;
    struct peer *peer; /* NULL while away */
};

enum stage {
    FREE,
    PUBLISHED,
    RELEASED,
};

struct publisher {
    struct client client;
    const char *prefix;
    size_t oldest, next;       /* the messages between them are in flight */
    enum stage stages[WINDOW]; /* by message % WINDOW, which is also the packet id less 1 */
};

/* A subscriber, or a group of them, that is owed every message. */
struct audience {
    size_t counts[PUBLISHERS];
    bool seen[PUBLISHERS][MOST_MESSAGES];
};

struct subscriber {
    struct client client;
    const char *filter;
    size_t audience;
    bool awaits_release[UINT16_MAX + 1];
};

struct load {
    struct publisher publishers[PUBLISHERS];
    struct subscriber subscribers[SUBSCRIBERS];
    struct audience audiences[AUDIENCES];
    size_t acknowledged;
    bool publishing;
};

static const struct publisher first_publishers[PUBLISHERS] = {
    {.client = {"once-5", WIRE_MQTT_5, 2, NULL}, .prefix = ""},
    {.client = {"once-3", WIRE_MQTT_311, 2, NULL}, .prefix = ""},
    {.client = {"at-least-once", WIRE_MQTT_5, 1, NULL}, .prefix = ""},
    {.client = {"delayer", WIRE_MQTT_5, 2, NULL}, .prefix = "$delayed/0.005/"},
};

static const struct {
    struct client client;
    const char *filter;
    size_t audience;
} first_subscribers[SUBSCRIBERS] = {
    {{"reader-5", WIRE_MQTT_5, 2, NULL}, "load/+", 0},
    {{"reader-3", WIRE_MQTT_311, 2, NULL}, "load/#", 1},
    {{"reader-at-1", WIRE_MQTT_5, 1, NULL}, "load/+", 2},
    {{"worker-a", WIRE_MQTT_5, 2, NULL}, "$share/crew/load/+", 3},
    {{"worker-b", WIRE_MQTT_5, 2, NULL}, "$share/crew/load/+", 3},
};

static void connect_client(struct client *client, const struct process *broker, bool present)
{
    const struct wire_connect connect = {
        .id = client->id,
        .level = client->level,
        .keep_session = true,
        .properties = client->level == WIRE_MQTT_5 ? notation_properties(NEVER_EXPIRES) : NULL,
    };
    client->peer = peer_connect(broker->port, connect);
    if (client->peer->connack->session_present != present)
        harness_fail("the session of %s is lost", client->id);
    client->peer->batching = true;
}

struct load *load_start(const struct process *broker)
{
    struct load *load = scratch_allocate(sizeof *load);
    for (size_t i = 0; i < PUBLISHERS; i++) {
        load->publishers[i] = first_publishers[i];
        connect_client(&load->publishers[i].client, broker, false);
        peer_disconnect(load->publishers[i].client.peer);
    }
    for (size_t i = 0; i < SUBSCRIBERS; i++) {
        struct subscriber *subscriber = &load->subscribers[i];
        subscriber->client = first_subscribers[i].client;
        subscriber->filter = first_subscribers[i].filter;
        subscriber->audience = first_subscribers[i].audience;
        connect_client(&subscriber->client, broker, false);
        peer_subscribe(subscriber->client.peer, subscriber->filter, subscriber->client.qos);
        peer_disconnect(subscriber->client.peer);
    }
    return load;
}

/* ---- Publishers */

static void send_step(struct load *load, struct publisher *publisher, size_t number, bool again)
{
    const uint16_t id = (uint16_t)(number % WINDOW + 1);
    char topic[32];
    char text[32];
    snprintf(topic, sizeof topic, "%sload/%d", publisher->prefix,
             (int)(publisher - load->publishers));
    snprintf(text, sizeof text, "%zu", number);
    if (publisher->stages[id - 1] == PUBLISHED)
        peer_send_publish(publisher->client.peer,
                          (struct wire_message){.topic = topic,
                                                .payload = text,
                                                .qos = publisher->client.qos,
                                                .dup = again,
                                                .id = id});
    else if (publisher->stages[id - 1] == RELEASED)
        peer_send_ack(publisher->client.peer, WIRE_PUBREL, id, 0);
}

static void publish_next(struct load *load, struct publisher *publisher)
{
    static const uint8_t waste[WASTE_BYTES];
    if (publisher->next == MOST_MESSAGES)
        harness_fail("too many rounds for one run");
    if (publisher == load->publishers && publisher->next % WASTE_EVERY == 0)
        peer_send_publish(publisher->client.peer,
                          (struct wire_message){"waste", waste, sizeof waste, .retain = true});
    publisher->stages[publisher->next % WINDOW] = PUBLISHED;
    send_step(load, publisher, publisher->next++, false);
}

static void serve_publisher(struct load *load, struct publisher *publisher)
{
    struct peer *peer = publisher->client.peer;
    while (peer->replies.count > 0) {
        const struct received *reply = peer_try_reply(peer);
        if (reply->id < 1 || reply->id > WINDOW ||
            (reply->type != WIRE_PUBCOMP && reply->code >= FIRST_FAILURE_CODE))
            harness_fail("%s got packet %02x with code %02x", peer->name, reply->type, reply->code);
        load->acknowledged += reply->type != WIRE_PUBCOMP;
        publisher->stages[reply->id - 1] = reply->type == WIRE_PUBREC ? RELEASED : FREE;
        if (reply->type == WIRE_PUBREC)
            peer_send_ack(peer, WIRE_PUBREL, reply->id, 0);
    }
    while (publisher->oldest < publisher->next &&
           publisher->stages[publisher->oldest % WINDOW] == FREE)
        publisher->oldest++;
    while (load->publishing && publisher->next - publisher->oldest < WINDOW)
        publish_next(load, publisher);
}

/* ---- Subscribers */

static void deliver(struct load *load, const struct subscriber *subscriber,
                    const struct received *message)
{
    const size_t from = strtoul(message->topic + strlen("load/"), NULL, 10);
    const size_t number = strtoul(message->payload, NULL, 10);
    if (from >= PUBLISHERS || number >= load->publishers[from].next)
        harness_fail("nobody sent \"%s\" on %s", message->payload, message->topic);

    const struct publisher *publisher = &load->publishers[from];
    struct audience *audience = &load->audiences[subscriber->audience];
    const bool in_order = publisher->prefix[0] == '\0' && subscriber->filter[0] != '$';
    if (in_order && number > audience->counts[from])
        harness_fail("message %zu of %s is lost or out of order: %s got %zu",
                     audience->counts[from], publisher->client.id, subscriber->client.id, number);
    if (audience->seen[from][number] && publisher->client.qos == 2 && subscriber->client.qos == 2)
        harness_fail("message %zu of %s is doubled for %s", number, publisher->client.id,
                     subscriber->client.id);
    audience->counts[from] += !audience->seen[from][number];
    audience->seen[from][number] = true;
}

/* The broker cannot use an id again until it has had the PUBCOMP that we send here, so within one
 * read it does not matter that the peer has sorted PUBRELs and messages apart. */
static void serve_subscriber(struct load *load, struct subscriber *subscriber)
{
    struct peer *peer = subscriber->client.peer;
    while (peer->messages.count > 0) {
        const struct received *message = peer_receive(peer);
        if (message->qos == 2 && subscriber->awaits_release[message->id] && !message->dup)
            harness_fail("a sent mark is lost: %s got a message again without DUP", peer->name);
        if (message->qos == 1 || !subscriber->awaits_release[message->id])
            deliver(load, subscriber, message);
        subscriber->awaits_release[message->id] |= message->qos == 2;
        peer_send_ack(peer, message->qos == 2 ? WIRE_PUBREC : WIRE_PUBACK, message->id, 0);
    }
    while (peer->replies.count > 0) {
        const struct received *reply = peer_try_reply(peer);
        if (reply->type != WIRE_PUBREL)
            harness_fail("%s got packet %02x with code %02x", peer->name, reply->type, reply->code);
        subscriber->awaits_release[reply->id] = false;
        peer_send_ack(peer, WIRE_PUBCOMP, reply->id, 0);
    }
}

/* ---- All together */

static struct client *client_at(struct load *load, size_t index)
{
    return index < PUBLISHERS ? &load->publishers[index].client
                              : &load->subscribers[index - PUBLISHERS].client;
}

/* Lets each client answer what it has, then waits for more. Returns how many are connected. */
static size_t take_turn(struct load *load, struct deadline deadline)
{
    struct pollfd watches[PUBLISHERS + SUBSCRIBERS];
    size_t count = 0;
    for (size_t i = 0; i < PUBLISHERS + SUBSCRIBERS; i++) {
        struct peer *peer = client_at(load, i)->peer;
        if (peer == NULL)
            continue;
        peer_exchange(peer, 0);
        if (i < PUBLISHERS)
            serve_publisher(load, &load->publishers[i]);
        else
            serve_subscriber(load, &load->subscribers[i - PUBLISHERS]);
        if (!peer->closed)
            watches[count++] = (struct pollfd){
                .fd = peer->fd, .events = wire_left(&peer->output) ? POLLIN | POLLOUT : POLLIN};
    }
    if (count > 0 && deadline_left_ms(deadline) > 0)
        harness_must(poll(watches, count, 10), "poll");
    return count;
}

/* `random` is NULL if all are to come. */
static void reconnect(struct load *load, const struct process *broker, struct random *random)
{
    for (size_t i = 0; i < SUBSCRIBERS; i++) {
        load->subscribers[i].client.peer = NULL;
        if (random == NULL || random_below(random, 3) > 0)
            connect_client(&load->subscribers[i].client, broker, true);
    }
    for (size_t i = 0; i < PUBLISHERS; i++) {
        struct publisher *publisher = &load->publishers[i];
        connect_client(&publisher->client, broker, true);
        for (size_t number = publisher->oldest; number < publisher->next; number++)
            send_step(load, publisher, number, true);
    }
}

void load_run(struct load *load, const struct process *broker, struct random *random, size_t count)
{
    reconnect(load, broker, random);
    load->publishing = true;
    const size_t goal = load->acknowledged + count;
    for (struct deadline deadline = deadline_start(); load->acknowledged < goal;) {
        if (take_turn(load, deadline) == 0 || deadline_left_ms(deadline) == 0)
            harness_fail("the acknowledgements have stopped");
    }
    load->publishing = false;
}

void load_hang_up(struct load *load)
{
    for (struct deadline deadline = deadline_start(); take_turn(load, deadline) > 0;)
        deadline_pause(deadline, "the connections to end");
    for (size_t i = 0; i < PUBLISHERS + SUBSCRIBERS; i++) {
        struct peer *peer = client_at(load, i)->peer;
        if (peer == NULL)
            continue;
        peer_drop(peer);
        wire_free(&peer->input);
        wire_free(&peer->output);
    }
}

/* Returns false if every audience has every message. */
static bool find_missing(const struct load *load, size_t *audience, size_t *publisher)
{
    for (*audience = 0; *audience < AUDIENCES; ++*audience) {
        for (*publisher = 0; *publisher < PUBLISHERS; ++*publisher) {
            if (load->audiences[*audience].counts[*publisher] < load->publishers[*publisher].next)
                return true;
        }
    }
    return false;
}

size_t load_finish(struct load *load, const struct process *broker)
{
    reconnect(load, broker, NULL);
    size_t audience;
    size_t publisher;
    for (struct deadline deadline = deadline_start(); find_missing(load, &audience, &publisher);) {
        const bool *seen = load->audiences[audience].seen[publisher];
        if (take_turn(load, deadline) == 0 || deadline_left_ms(deadline) == 0)
            harness_fail("message %td of %s is lost for audience %zu",
                         (const bool *)memchr(seen, false, MOST_MESSAGES) - seen,
                         load->publishers[publisher].client.id, audience);
    }
    size_t total = 0;
    for (size_t i = 0; i < PUBLISHERS; i++)
        total += load->publishers[i].next;
    for (size_t i = 0; i < PUBLISHERS + SUBSCRIBERS; i++)
        peer_drop(client_at(load, i)->peer);
    return total;
}

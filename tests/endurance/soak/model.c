/* Clients with stored sessions that publish and subscribe through every feature, drop their
 * connections at random, and come back after any crash. stream.c judges what they receive. */
#include "soak/stream.h"

#include <string.h>

enum {
    STEP_MS = 4,
    WINDOW = 16,
    STEPS_BETWEEN_DROPS = 60,
    RETRY_MS = 50,
};

enum stream_name {
    ONCE,
    TWICE,
    LATE,
    STATE,
    WORK,
    UP,
    DOWN,
    STREAMS
};

static struct stream streams[STREAMS] = {
    [ONCE] = {"all", "qos1", .audiences = 2, .qos = 1, .is_ordered = true},
    [TWICE] = {"all", "qos2", .audiences = 2, .qos = 2, .is_ordered = true},
    [LATE] = {"all", "delayed", .audiences = 2, .qos = 2, .delay_ms = 400},
    [STATE] = {"all", "retained", .audiences = 2, .qos = 1, .is_retained = true,
               .is_ordered = true},
    [WORK] = {"work", "shared", .audiences = 1, .qos = 1},
    [UP] = {"up", "bridged", .audiences = 1, .qos = 1, .is_ordered = true},
    [DOWN] = {"down", "bridged", .audiences = 1, .qos = 1, .is_ordered = true},
};

enum door {
    DIRECT,
    PROXIED,
    FAR
};

struct client {
    struct stream *stream; /* what it publishes */
    const char *reads;     /* or the start of its filter */
    size_t audience;
    enum door door;
    bool is_old; /* it speaks MQTT 3.1.1 */

    const char *id;
    struct peer *peer;
    int64_t retry_at;
    bool *awaits_pubrel; /* by packet id */
};

static struct client clients[] = {
    {.reads = "all"},
    {.reads = "all", .audience = 1, .door = PROXIED, .is_old = true},
    {.reads = "$share/workers/work"},
    {.reads = "$share/workers/work", .is_old = true},
    {.reads = "up", .door = FAR},
    {.reads = "down"},
    {.stream = &streams[ONCE], .is_old = true},
    {.stream = &streams[TWICE]},
    {.stream = &streams[LATE], .door = PROXIED},
    {.stream = &streams[STATE]},
    {.stream = &streams[WORK]},
    {.stream = &streams[UP]},
    {.stream = &streams[DOWN], .door = FAR},
};

enum {
    CLIENTS = sizeof clients / sizeof clients[0]
};

static const char *filter_of(const struct client *client)
{
    return scratch_printf("%s/%u/#", client->reads, world->round);
}

/* Returns the CONNACK, or NULL if the broker is down or going down. */
static const struct received *try_connect(struct client *client, bool keeps_session)
{
    const uint16_t ports[] = {world->port, world->proxy_port, world->far_port};
    const char header[] = "PROXY TCP4 192.0.2.1 192.0.2.2 1000 1883\r\n";
    const int fd = tcp_try_connect("127.0.0.1", ports[client->door]);
    if (fd < 0)
        return NULL;
    client->peer = peer_on(fd, client->is_old ? WIRE_MQTT_311 : WIRE_MQTT_5);
    client->peer->batching = true;
    if (client->door == PROXIED)
        wire_put_bytes(&client->peer->output, header, strlen(header));
    const char *expiry = keeps_session ? "session-expiry=3600" : "";
    peer_send_connect(client->peer,
                      (struct wire_connect){.id = client->id,
                                            .keep_session = keeps_session,
                                            .user = SOAK_USER,
                                            .password = SOAK_PASSWORD,
                                            .properties = notation_properties(expiry)});
    const struct received *connack = peer_try_reply(client->peer);
    if (connack != NULL && connack->code == 0)
        return connack;
    peer_drop(client->peer);
    return NULL;
}

static void reconnect(struct client *client)
{
    const unsigned restarts = world->restarts;
    peer_drop(client->peer);
    client->retry_at = deadline_now_ms() + RETRY_MS;
    const struct received *connack = try_connect(client, true);
    if (connack == NULL && restarts % 2 == 0 && restarts == world->restarts)
        harness_fail("\"%s\" has a session, but was not let in", client->id);
    if (connack != NULL && !connack->session_present)
        harness_fail("the session of \"%s\" is lost", client->id);
    if (connack != NULL && client->stream != NULL)
        stream_resend(client->stream, client->peer);
}

static struct stream *stream_of(const struct received *message)
{
    for (size_t i = 0; i < STREAMS; i++) {
        if (strcmp(streams[i].topic, message->topic) == 0)
            return &streams[i];
    }
    harness_fail("nobody subscribed to %s", message->topic);
}

static void take_message(struct client *client, const struct received *message)
{
    if (message->qos < 2 || !client->awaits_pubrel[message->id])
        stream_arrived(stream_of(message), client->audience, message);
    client->awaits_pubrel[message->id] = message->qos == 2;
    peer_send_ack(client->peer, message->qos == 2 ? WIRE_PUBREC : WIRE_PUBACK, message->id, 0);
}

static void take_reply(struct client *client, const struct received *reply)
{
    if (reply->type == WIRE_PUBREL) {
        client->awaits_pubrel[reply->id] = false;
        peer_send_ack(client->peer, WIRE_PUBCOMP, reply->id, 0);
    } else if (reply->type != WIRE_DISCONNECT) {
        stream_answered(client->stream, client->peer, reply);
    }
}

static void step(struct client *client)
{
    if (client->peer->closed && deadline_now_ms() >= client->retry_at)
        reconnect(client);
    struct peer *peer = client->peer;
    struct stream *stream = client->stream;
    if (stream != NULL && !peer->closed && !world->is_calm && stream->count < STREAM_LENGTH &&
        stream->count - stream->first_open < WINDOW)
        stream_send(stream, peer);
    peer_exchange(peer, 0);
    while (peer->messages.count > 0)
        take_message(client, peer_receive(peer));
    while (peer->replies.count > 0)
        take_reply(client, peer_try_reply(peer));
}

static void step_all(void)
{
    for (size_t i = 0; i < CLIENTS; i++)
        step(&clients[i]);
    deadline_sleep_ms(STEP_MS);
}

static void enrol(void)
{
    for (size_t i = 0; i < STREAMS; i++)
        stream_begin(&streams[i]);
    for (size_t i = 0; i < CLIENTS; i++) {
        struct client *client = &clients[i];
        client->id = scratch_printf("model-%u-%zu", world->round, i);
        client->awaits_pubrel = scratch_allocate((UINT16_MAX + 1) * sizeof(bool));
        if (try_connect(client, true) == NULL)
            harness_fail("\"%s\" was not let in, though the broker is at rest", client->id);
        if (client->reads != NULL)
            peer_subscribe(client->peer, filter_of(client), 2);
    }
}

/* The patience starts anew with each delivery, so only a message that never comes is a failure. */
static void collect_debts(void)
{
    for (size_t i = 0; i < STREAMS; i++) {
        struct deadline deadline = deadline_start();
        for (const char *debt; (debt = stream_debt(&streams[i])) != NULL;) {
            const size_t before = world->delivered;
            step_all();
            if (world->delivered != before)
                deadline = deadline_start();
            deadline_pause(deadline, debt);
        }
    }
}

/* A clean start ends each session. The first client then looks at the retained value. */
static void check_retained_and_leave(void)
{
    for (size_t i = 0; i < CLIENTS; i++) {
        peer_drop(clients[i].peer);
        if (try_connect(&clients[i], false) == NULL)
            harness_fail("\"%s\" could not end its session", clients[i].id);
    }
    struct peer *peer = clients[0].peer;
    const struct stream *state = &streams[STATE];
    for (struct deadline deadline = deadline_start();
         peer_try_subscribe(peer, state->topic, 0, NULL) != 0; deadline_sleep_ms(RETRY_MS))
        deadline_pause(deadline, "room for a subscription");
    peer_ping(peer);
    stream_check_retained(state, peer->messages.count > 0 ? peer_receive(peer) : NULL);
    peer_publish_message(peer,
                         (struct wire_message){.topic = state->topic, .qos = 1, .retain = true});
}

void model_run(struct random *random)
{
    enrol();
    world->ready++;
    while (!world->is_calm) {
        step_all();
        if (random_below(random, STEPS_BETWEEN_DROPS) == 0)
            peer_drop(clients[random_below(random, CLIENTS)].peer);
    }
    collect_debts();
    check_retained_and_leave();
}

/* Random connects, take-overs, drops, subscribes, publishes and late acknowledgements, by clients
 * of all three versions, done to the broker and to model.c alike. After each step every client must
 * have received exactly what the model says. NINESTEP_SEED gives other runs. */
#include "fixture.h"
#include "model.h"

#include <string.h>

enum {
    STEPS = 1500,
};

/* Every session subscribes to this at QoS 0, and no filter of the model matches it. */
static const char fence[] = "$fence";

struct client {
    const char *id;
    enum wire_level level;
    struct peer *peer;
    struct model_session *session;
    bool lazy; /* leaves its messages unacknowledged */
};

struct run {
    struct random random;
    struct model model;
    struct client clients[MODEL_SESSIONS];
    size_t step;
};

static bool one_in(struct run *run, size_t count)
{
    return random_below(&run->random, count) == 0;
}

static struct model_message random_message(struct run *run)
{
    struct model_message message = {.topic = random_below(&run->random, MODEL_TOPICS)};
    message.qos = (uint8_t)random_below(&run->random, 3);
    message.retain = one_in(run, 3);
    message.text = one_in(run, 6) ? "" : numbered("step", run->step);
    return message;
}

static struct wire_message on_the_wire(struct model_message message)
{
    return (struct wire_message){.topic = model_topics[message.topic],
                                 .payload = message.text,
                                 .qos = message.qos,
                                 .retain = message.retain};
}

/* Retained messages for one SUBSCRIBE may come in any order, so the model takes the broker's. */
static void follow_replay_order(struct model_session *session, const struct received *got)
{
    struct model_message *due = &session->queue[session->in_flight];
    for (struct model_message *later = due; later < session->queue + session->queued; later++) {
        if (!later->retain || later->sent)
            return;
        if (strcmp(model_topics[later->topic], got->topic) == 0) {
            struct model_message swapped = *due;
            *due = *later;
            *later = swapped;
            return;
        }
    }
}

static void receive_due(const struct run *run, struct client *client)
{
    struct model_session *session = client->session;
    const struct received *got = peer_receive(client->peer);
    follow_replay_order(session, got);
    struct model_message *due = &session->queue[session->in_flight];
    if (strcmp(got->topic, model_topics[due->topic]) != 0 || strcmp(got->payload, due->text) != 0 ||
        got->qos != due->qos || got->retain != due->retain || got->dup != due->sent ||
        (due->sent && got->id != due->id))
        harness_fail(
            "step %zu: %s should get %s \"%s\" QoS %d retain %d dup %d, but got %s \"%s\" %d %d %d",
            run->step, client->id, model_topics[due->topic], due->text, due->qos, due->retain,
            due->sent, got->topic, got->payload, got->qos, got->retain, got->dup);
    due->sent = true;
    due->id = got->id;
    if (due->qos == 0)
        model_remove(session, session->in_flight);
    else
        session->in_flight++;
}

static void acknowledge_oldest(struct client *client)
{
    const struct model_message *oldest = &client->session->queue[0];
    peer_acknowledge(client->peer, &(struct received){.qos = oldest->qos, .id = oldest->id});
    model_remove(client->session, 0);
    client->session->in_flight--;
}

/* The fence follows the step's messages to every session, and is acknowledged only once they all
 * have it. So nothing else may come before it, and nothing is still on its way afterwards. */
static void expect_up_to_fence(struct run *run, struct client *client)
{
    for (struct client *client = run->clients; client < run->clients + MODEL_SESSIONS; client++) {
        while (client->session->online && client->session->in_flight < client->session->queued)
            receive_due(run, client);
        while (!client->lazy && client->session->in_flight > 0)
            acknowledge_oldest(client);
    }
    const char *text = numbered("step", run->step);
    peer_publish(client->peer, fence, text, 1);
    for (struct client *client = run->clients; client < run->clients + MODEL_SESSIONS; client++) {
        if (client->session->online)
            peer_expect(client->peer, fence, text);
    }
}

/* A client that is online takes itself over, or has just been cut off. */
static void connect_anew(struct run *run, struct client *client)
{
    struct peer *old = client->session->online ? client->peer : NULL;
    if (old) {
        peer_ping(old);
        if (one_in(run, 2))
            peer_drop(old);
    }
    bool clean_start = one_in(run, 4);
    bool lasts = client->level == WIRE_MQTT_5 ? !one_in(run, 4) : !clean_start;
    struct wire_connect connect =
        lasts ? lasting(client->id) : (struct wire_connect){.id = client->id};
    connect.level = client->level;
    connect.keep_session = !clean_start;

    bool present = model_connect(&run->model, client->session, clean_start, lasts);
    if (one_in(run, 2)) {
        client->session->will = random_message(run);
        connect.will = on_the_wire(client->session->will);
    }
    client->peer = join_with(connect);
    client->lazy = one_in(run, 3);
    cr_assert_eq(client->peer->connack->session_present, present && client->level != WIRE_MQTT_31,
                 "step %zu", run->step);
    if (old && !old->closed)
        peer_expect_closed(old, 0x8e);
    if (!present)
        peer_subscribe(client->peer, fence, 0);
}

/* Without a will, since nothing could then show when every session has it. */
static void leave(struct run *run, struct client *client)
{
    if (client->session->will.text || one_in(run, 2))
        peer_disconnect(client->peer);
    else
        peer_hang_up(client->peer);
    client->session->will.text = NULL;
    model_close(&run->model, client->session);
}

static void change_a_subscription(struct run *run, struct client *client)
{
    size_t filter = random_below(&run->random, MODEL_FILTERS);
    bool *active = &client->session->subscriptions[filter].active;
    if (one_in(run, 2)) {
        cr_assert_eq(peer_unsubscribe(client->peer, model_filters[filter]),
                     client->level == WIRE_MQTT_5 && !*active ? 0x11 : 0, "step %zu", run->step);
        *active = false;
        return;
    }
    uint8_t qos = (uint8_t)random_below(&run->random, 3);
    peer_subscribe(client->peer, model_filters[filter], qos);
    model_subscribe(&run->model, client->session, filter, qos);
}

static void take_a_step(struct run *run)
{
    struct client *client = &run->clients[random_below(&run->random, MODEL_SESSIONS)];
    size_t choice = client->session->online ? random_below(&run->random, 20) : 0;
    if (choice < 2) {
        connect_anew(run, client);
    } else if (choice < 5) {
        leave(run, client);
        return;
    } else if (choice < 12) {
        change_a_subscription(run, client);
    } else if (choice < 13 && client->session->in_flight > 0) {
        acknowledge_oldest(client);
    } else {
        struct model_message message = random_message(run);
        peer_publish_message(client->peer, on_the_wire(message));
        model_publish(&run->model, message);
    }
    expect_up_to_fence(run, client);
}

Test(model, the_broker_does_what_the_reference_does)
{
    for (uint64_t seed = 1; at_level_5(WORDS("--max-inflight", "1000")); seed++) {
        struct run *run = scratch_allocate(sizeof *run);
        run->random = random_seeded(seed);
        for (size_t i = 0; i < MODEL_SESSIONS; i++) {
            run->clients[i] = (struct client){.id = numbered("client", i),
                                              .level = WIRE_MQTT_31 + i % 3,
                                              .session = &run->model.sessions[i]};
        }
        for (; run->step < STEPS; run->step++)
            take_a_step(run);
    }
}

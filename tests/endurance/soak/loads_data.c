/* Loads of data that the broker accepts. The figures in the comments are for a limit of 64 MiB. */
#include "soak/loads.h"

enum {
    LARGE = 50 * KIB,
    FOR_GOOD = 24 * 3600, /* seconds */
    BRIEFLY = 5,
};

static struct wire_message expiring(const char *topic, size_t length, unsigned seconds)
{
    return (struct wire_message){
        .topic = topic,
        .payload = crowd_filling(length),
        .properties = notation_properties(scratch_printf("message-expiry=%u", seconds)),
    };
}

/* Publishes until it is refused, or has sent this many bytes. */
static void fill(struct wire_message message, size_t length, size_t bytes)
{
    const size_t batch = length < KIB ? 1000 : 20;
    struct peer *peer = crowd_join(NULL, "");
    for (size_t sent = 0; sent < bytes && crowd_publish(peer, message, batch) == batch;)
        sent += batch * length;
}

/* The sessions stay, so only the expiry of their messages can make room again. */
void load_expiring_queues(struct random *random)
{
    (void)random;
    crowd_enrol("sleeper", 100, "expiring", FOR_GOOD);
    fill(expiring("expiring", LARGE, 3), LARGE, 2 * world->limit);
}

void load_expiring_retained(struct random *random)
{
    struct peer *peer = crowd_join(NULL, "");
    struct wire_message message = expiring("", 10 * (size_t)LARGE, 3);
    message.retain = true;
    for (size_t sent = 0; sent < 2 * world->limit; sent += 10 * (size_t)LARGE) {
        message.topic = scratch_printf("kept/%zu", random_below(random, SIZE_MAX));
        if (crowd_publish(peer, message, 1) == 0)
            return;
    }
}

/* 1,000 sessions get one retained message, and leave without acknowledging it. */
void load_retained_to_many(struct random *random)
{
    (void)random;
    struct wire_message message = expiring("firmware", 200000, BRIEFLY);
    message.retain = true;
    crowd_publish(crowd_join(NULL, ""), message, 1);
    crowd_enrol("updater", world->limit / (64 * (size_t)KIB), "firmware", BRIEFLY);
}

/* 10,000 sessions that are offline, and 1,000 small messages in one write. */
static void fan_out(const char *topic)
{
    crowd_enrol("listener", world->limit / 6700, "news", BRIEFLY);
    crowd_publish(crowd_join(NULL, ""), expiring(topic, 10, 3), 1000);
}

void load_fan_out(struct random *random)
{
    (void)random;
    fan_out("news");
}

void load_delayed_fan_out(struct random *random)
{
    (void)random;
    fan_out("$delayed/0.3/news");
}

/* Takes all that waits for a session. */
static void drain(const char *id)
{
    struct peer *peer = crowd_join(id, "");
    do {
        while (peer->messages.count > 0)
            peer_send_ack(peer, WIRE_PUBACK, peer_receive(peer)->id, 0);
        peer_exchange(peer, 50);
        peer_exchange(peer, 50);
    } while (peer->messages.count > 0);
    peer_drop(peer);
}

/* Each backlog has a new publisher, and so usually fills the heap of another thread. */
void load_backlogs(struct random *random)
{
    for (size_t left = random_between(random, 4, 12); left > 0; left--) {
        crowd_enrol("drainer", 1, "backlog", BRIEFLY);
        fill(expiring("backlog", LARGE, BRIEFLY), LARGE, world->limit / 4 * 3);
        drain("drainer-0");
    }
}

/* Small messages that stay lie scattered among others that go, so no page of the heap becomes
 * free. The large ones that come next fit none of the gaps. */
void load_scattered(struct random *random)
{
    (void)random;
    crowd_enrol("scatter", 1, "scatter/#", BRIEFLY);
    struct peer *peer = crowd_join(NULL, "");
    const struct wire_message goes = expiring("scatter/goes", 3 * (size_t)KIB, 1);
    struct wire_message stays = expiring("scatter/stays", 10, BRIEFLY);
    stays.qos = 1;
    for (size_t sent = 0; sent < world->limit && !peer->closed; sent += 3 * (size_t)KIB * 100) {
        for (size_t i = 0; i < 100; i++) {
            peer_send_publish(peer, stays);
            peer_send_publish(peer, (struct wire_message){goes.topic, goes.payload, .qos = 1,
                                                          .properties = goes.properties});
        }
        for (size_t i = 0; i < 200; i++)
            peer_try_reply(peer);
    }
    deadline_sleep_ms(2200);
    fill(expiring("scatter/large", LARGE, 1), LARGE, 2 * world->limit);
}

void load_long_subscribe(struct random *random)
{
    (void)random;
    struct peer *peer = crowd_join(NULL, "session-expiry=1");
    struct wire body = {0};
    wire_put_hex(&body, "00 01 00");
    for (size_t i = 0; i < 100000; i++) {
        wire_put_string(&body, scratch_printf("+/many/%zu", i));
        wire_put_byte(&body, 1);
    }
    wire_put_packet(&peer->output, WIRE_SUBSCRIBE, &body);
    peer_try_reply(peer);
}

/* Wills have no publisher that could be refused. Each take-over sends one to an absent session. */
void load_wills(struct random *random)
{
    (void)random;
    crowd_enrol("mourner", 1, "wills", BRIEFLY);
    struct wire_connect connect = {.id = "mortal", .will = expiring("wills", 60 * (size_t)KIB, 3)};
    connect.will.qos = 1;
    struct peer *previous = crowd_join("mortal", "");
    for (size_t sent = 0; sent < 3 * world->limit; sent += 60 * (size_t)KIB) {
        struct peer *peer = peer_on(crowd_socket(world->port, false), WIRE_MQTT_5);
        peer_send_connect(peer, connect);
        peer_try_reply(peer);
        wire_free(&peer->output);
        peer_drop(previous);
        previous = peer;
    }
}

/* More than the limit comes down the bridge for an absent session, in messages of up to 4 MiB. */
void load_bridged(struct random *random)
{
    crowd_enrol("importer", 1, "down/bulk", BRIEFLY);
    struct peer *far = peer_connect(world->far_port, (struct wire_connect){0});
    struct wire_message message = {
        .topic = "down/bulk", .payload = crowd_filling(4 * (size_t)MIB), .qos = 1};
    for (size_t sent = 0; sent < 2 * world->limit; sent += message.length) {
        message.length = random_between(random, 1, 4 * (size_t)MIB);
        peer_publish_message(far, message);
    }
}

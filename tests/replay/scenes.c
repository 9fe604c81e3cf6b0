#include "replay/scenes.h"

#include "harness/scratch.h"
#include "harness/wire.h"

#include <string.h>

static void say(struct director *director, struct actor *client, const char *text)
{
    director_send(director, client, text, strlen(text));
}

static void send_bulk(struct director *director, struct actor *client, size_t size)
{
    director_send(director, client, memset(scratch_allocate(size), 'x', size), size);
}

static bool await_echo(struct director *director, struct actor *client)
{
    size_t owed = client->sent > client->received ? client->sent - client->received : 0;
    return director_await(director, client, owed);
}

static void talk(struct director *director, struct actor *client, const char *text)
{
    say(director, client, text);
    await_echo(director, client);
}

static void play_silent(struct director *director)
{
    struct actor *silent = director_connect(director, "A");
    struct actor *talker = director_connect(director, "B");
    talk(director, talker, "hello");
    director_close(director, silent);
    await_echo(director, talker);
}

static void play_turns(struct director *director)
{
    director_connect(director, "A");
    director_connect(director, "B");
    struct actor *talker = director_connect(director, "C");
    talk(director, talker, "one");
    talk(director, talker, "two");
    talk(director, talker, "three");
}

static void play_bulk(struct director *director)
{
    struct actor *client = director_connect(director, "A");
    director_open_here(director);
    send_bulk(director, client, 40000);
    await_echo(director, client);
}

static void play_flood(struct director *director)
{
    struct actor *flooder = director_connect(director, "A");
    struct actor *quiet = director_connect(director, "B");
    director_open_here(director);
    director_hold(director);
    send_bulk(director, flooder, 250000);
    say(director, quiet, "hello");
    director_release(director);
    await_echo(director, quiet);
    await_echo(director, flooder);
}

static void play_slow(struct director *director)
{
    struct actor *slow = director_connect(director, "A");
    struct actor *quick = director_connect(director, "B");
    director_open_here(director);
    say(director, slow, "slow");
    talk(director, quick, "quick");
    await_echo(director, slow);
}

static void play_hand_off(struct director *director)
{
    struct actor *first = director_connect(director, "A");
    struct actor *second = director_connect(director, "B");
    talk(director, first, "one");
    talk(director, second, "two");
    director_close(director, first);
}

static void play_backpressure(struct director *director)
{
    struct actor *stalled = director_connect(director, "A");
    struct actor *talker = director_connect(director, "B");
    director_open_here(director);
    director_send_until_full(director, stalled);
    talk(director, talker, "hello");
    await_echo(director, stalled);
}

static void send_packet(struct director *director, struct actor *client, struct wire *packet)
{
    director_send(director, client, packet->bytes, packet->length);
    wire_free(packet);
    *packet = (struct wire){0};
}

static struct actor *connect_device(struct director *director, struct wire_connect connect)
{
    struct actor *device = director_connect(director, connect.id);
    struct wire packet = {0};
    wire_put_connect(&packet, connect);
    send_packet(director, device, &packet);
    director_await(director, device, 1);
    return device;
}

static void play_qos1(struct director *director)
{
    static const char topic[] = "hall";
    struct wire packet = {0};
    struct actor *lamp =
        connect_device(director, (struct wire_connect){.id = "lamp", .keep_session = true});
    wire_put_subscribe(&packet, 1, topic, 1, NULL);
    send_packet(director, lamp, &packet);
    director_await(director, lamp, 1);
    struct actor *button = connect_device(director, (struct wire_connect){.id = "switch"});

    director_open_here(director);
    wire_put_publish(&packet,
                     (struct wire_message){.topic = topic, .payload = "on", .qos = 1, .id = 1});
    send_packet(director, button, &packet);
    director_await(director, button, 1);

    /* Stages 01 to 08 deliver at QoS 0, which is not acknowledged. */
    if (!director_await(director, lamp, 1) || lamp->reply[0] != (WIRE_PUBLISH | 1 << 1))
        return;
    const uint8_t *id = lamp->reply + 4 + strlen(topic); /* after the header and the topic */
    wire_put_ack(&packet, WIRE_PUBACK, (uint16_t)(id[0] << 8 | id[1]));
    send_packet(director, lamp, &packet);
}

const struct scene scenes[] = {
    {"silent", "The silent client",
     "A connects and says nothing. B connects and says hello. Must B wait until A leaves?",
     play_silent},
    {"turns", "Three clients, and only one talks",
     "A and B stay idle. Watch how many descriptors the server hands to the kernel on each turn.",
     play_turns},
    {"bulk", "40,000 bytes at once",
     "That is more than one read takes. Watch the receive queue, and count the waits.", play_bulk},
    {"flood", "A flood, and a quiet client behind it",
     "A sends 250,000 bytes, and B says hello. How many calls go by before B is answered?",
     play_flood},
    {"slow", "One slow request",
     "A asks for something that takes a second. B asks for something quick. Must B wait?",
     play_slow},
    {"hand-off", "The hand-off",
     "Two clients connect and talk. Watch which thread accepts each one, and which serves it.",
     play_hand_off},
    {"backpressure", "A client that does not read",
     "A sends and sends, and reads nothing. Watch both queues fill, and see whether B is served.",
     play_backpressure},
    {"qos1", "One QoS 1 message",
     "The lamp has a stored session. The switch publishes. What must happen before its PUBACK?",
     play_qos1},
    {0}};

const struct scene *scene_find(const char *name)
{
    for (const struct scene *scene = scenes; scene->name; scene++)
        if (strcmp(scene->name, name) == 0)
            return scene;
    return NULL;
}

const struct scene *scene_of_stage(int stage)
{
    static const char *const names[] = {"silent", "turns", "turns",    "bulk", "bulk",
                                        "flood",  "slow",  "hand-off", "qos1"};
    return scene_find(names[stage - 1]);
}

const char *scene_obstacle(const struct scene *scene, int stage)
{
    bool takes_slow_ms = stage >= 6 && stage <= 8;
    return scene->play == play_slow && !takes_slow_ms
               ? "it needs --slow-ms, which stages 06 to 08 have"
               : NULL;
}

static const char *mode_of(const struct scene *scene)
{
    return scene->play == play_qos1 ? "mqtt" : "echo";
}

const char *const *scene_add_mode(const struct scene *scene, int stage, const char *const *flags)
{
    /* Stages 01 to 08 echo by default, and a student's echo server may not know the flag yet. */
    if (stage < 9 && scene->play != play_qos1)
        return flags;
    for (const char *const *flag = flags; *flag; flag++) {
        if (strncmp(*flag, "--mode", strlen("--mode")) == 0)
            return flags;
    }
    return process_join_words(WORDS("--mode", mode_of(scene)), flags);
}

const char *const *scene_flags(const struct scene *scene, int stage)
{
    const char *const *flags = process_join_words(WORDS("--mode", mode_of(scene)), NULL);
    if (stage >= 7)
        flags = process_join_words(flags, WORDS("--threads", "2"));
    if (scene->play == play_silent && stage == 1)
        flags = process_join_words(flags, WORDS("--threads", "1"));
    if (scene->play == play_slow)
        flags = process_join_words(flags, WORDS("--slow-ms", "1000"));
    if (scene->play == play_qos1 && stage == 9)
        flags = process_join_words(flags, WORDS("--data-dir", scratch_folder()));
    return flags;
}

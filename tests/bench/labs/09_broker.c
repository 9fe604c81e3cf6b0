/* Lab 09: a frozen subscriber beside a healthy one, at QoS 0 and QoS 1, and a will. */
#include "labs/lab.h"
#include "run/usage.h"

#include <math.h>
#include <stdlib.h>

enum {
    HEALTHY,
    FROZEN
};
enum {
    SLICES = 10,
    QUEUED_MESSAGES = 100000
};

static void begin_frozen(struct bout *bout, const struct options *options, int stage, unsigned qos,
                         size_t payload)
{
    struct scenario scenario = {
        .load = {SHAPE_FAN_OUT, 2, .payload = payload, .window = 64, .qos = qos},
        .launch.flags = stage == 9 ? "--sys-interval 1" : NULL};
    bout_begin(bout, options, stage, scenario);
    traffic_freeze(bout->trial.traffic, FROZEN, true);
}

static void thaw(struct bout *bout)
{
    traffic_freeze(bout->trial.traffic, FROZEN, false);
    trial_play(&bout->trial, &(struct phase){.seconds = 0});
}

static double received(const struct bout *bout, size_t subscriber)
{
    return (double)traffic_received(bout->trial.traffic, subscriber);
}

/* The counter is published once a second, so the first value to come may be an old one. */
static double read_drop_counter(struct bout *bout, double expected)
{
    struct client client;
    struct mqtt_connect connect = {.version = MQTT_3_1_1, .client_id = "auditor"};
    bout_require(bout, client_join(&client, &bout->trial.server.address, 2 * SECOND, &connect,
                                   "$SYS/broker/publish/messages/dropped"));
    double dropped = NAN;
    for (int tries = 0; tries < 3 && dropped != expected; tries++) {
        struct mqtt_packet packet;
        struct mqtt_publish publish;
        if (client_await(&client, MQTT_PUBLISH, &packet) < 0 ||
            !mqtt_read_publish(&packet, MQTT_3_1_1, &publish))
            break;
        char text[32];
        text_set(text, sizeof text, "%.*s", (int)publish.payload.size, publish.payload.data);
        dropped = strtod(text, NULL);
    }
    client_close(&client);
    return dropped;
}

static struct bars feed_and_weigh(struct bout *bout)
{
    struct bars memory = {0};
    for (int slice = 1; slice <= SLICES; slice++) {
        trial_play(&bout->trial, &(struct phase){.seconds = 0.3, .rate = 24000});
        bars_add(&memory, usage_memory(bout->trial.server.process.pid), "after %s",
                 format_bytes(received(bout, HEALTHY) * 1024).text);
    }
    return memory;
}

/* Here a closed connection or a lost message is what the lab came to see, and not a fault. */
static void show_small_mqtt(const struct options *options)
{
    struct bout bout;
    char words[200];
    begin_frozen(&bout, options, 8, 0, 1024);
    trial_play(&bout.trial, &(struct phase){.messages = 30000});
    if (!trial_is_well(&bout.trial))
        bout_end(&bout);
    process_last_words(&bout.trial.server.process, words, sizeof words);
    thaw(&bout);
    if (trial_is_well(&bout.trial))
        lab_say("Stage 08 kept the frozen subscriber through 29 MiB.");
    else
        lab_say("Stage 08 disconnects the frozen subscriber. Its log says: %s", words);
    trial_end(&bout.trial);
}

static void show_qos_0(const struct options *options)
{
    lab_say("Two subscribers take 1 KiB messages at QoS 0, and one of them stops reading. What "
            "becomes of the broker's memory, and of the other subscriber?");
    show_small_mqtt(options);
    struct bout bout;
    begin_frozen(&bout, options, 9, 0, 1024);
    struct bars memory = feed_and_weigh(&bout);
    bars_draw(&memory, "Stage 09's memory", format_bytes);
    thaw(&bout);
    struct faults faults = traffic_faults(bout.trial.traffic);
    double published = (double)traffic_acknowledged(bout.trial.traffic);
    if (!trial_is_well(&bout.trial) || faults.duplicated + faults.reordered > 0 ||
        received(&bout, HEALTHY) != published)
        bout_end(&bout);
    double counted = read_drop_counter(&bout, (double)faults.lost);

    struct bars counts = {0};
    bars_add(&counts, published, "published");
    bars_add(&counts, received(&bout, HEALTHY), "the healthy one got");
    bars_add(&counts, received(&bout, FROZEN), "the frozen one got, on waking");
    bars_add(&counts, counted, "$SYS counts as dropped");
    bars_draw(&counts, "Messages", format_count);
    trial_end(&bout.trial);
    double last = memory.rows[SLICES - 1].value;
    lab_conclude(last < 1.1 * memory.rows[SLICES - 4].value && faults.lost > 0 &&
                     counted == (double)faults.lost,
                 "QoS 0 may be dropped, so a frozen client costs bounded memory, and no drop goes "
                 "uncounted.",
                 "memory ended at %s; the frozen subscriber missed %s messages, and the broker "
                 "counted %s.",
                 format_bytes(last).text, format_count((double)faults.lost).text,
                 format_count(counted).text);
}

static void show_qos_1(const struct options *options)
{
    lab_say(
        "The same with %s small messages at QoS 1. What does the frozen subscriber find when it "
        "wakes?",
        format_count(QUEUED_MESSAGES).text);
    struct bout bout;
    struct bars counts = {0};
    begin_frozen(&bout, options, 9, 1, 64);
    trial_play(&bout.trial, &(struct phase){.messages = QUEUED_MESSAGES});
    bars_add(&counts, received(&bout, HEALTHY), "the healthy one got");
    bars_add(&counts, received(&bout, FROZEN), "the frozen one, until then");
    thaw(&bout);
    double woken = received(&bout, FROZEN);
    bars_add(&counts, woken, "the frozen one, on waking");
    bout_end(&bout);
    bars_draw(&counts, "Messages", format_count);
    lab_conclude(woken >= QUEUED_MESSAGES,
                 "The session's queue keeps what was acknowledged until it is delivered.",
                 "%s messages arrived, in order and once each.", format_count(woken).text);
}

static void show_will(const struct options *options)
{
    lab_say("A device with a keep-alive of 1 s and a will freezes, its connection still open. When "
            "does anyone learn of it?");
    struct bout bout;
    struct client watcher;
    struct client device;
    bout_begin(&bout, options, 9, (struct scenario){.load.shape = SHAPE_PAIRS});
    const struct address *address = &bout.trial.server.address;
    struct mqtt_connect connect = {.version = MQTT_3_1_1, .client_id = "watcher"};
    bout_require(&bout, client_join(&watcher, address, LAB_PATIENCE, &connect, "status/#"));
    connect =
        (struct mqtt_connect){MQTT_3_1_1, "device", .keep_alive = 1, .will_topic = "status/1"};
    int64_t start = clock_now();
    bout_require(&bout, client_join(&device, address, LAB_PATIENCE, &connect, NULL));
    struct mqtt_packet will;
    bout_require(&bout, client_await(&watcher, MQTT_PUBLISH, &will));
    int64_t delay = clock_now() - start;
    client_close(&device);
    client_close(&watcher);
    bout_end(&bout);
    lab_conclude(delay > 1450 * MILLISECOND && delay < 2 * SECOND,
                 "After 1.5 times the keep-alive the broker closes the connection and speaks for "
                 "the client.",
                 "the will arrived after %s.", format_time((double)delay).text);
}

void lab_broker(const struct options *options)
{
    show_qos_0(options);
    show_qos_1(options);
    show_will(options);
    lab_broker_crash(options);
}

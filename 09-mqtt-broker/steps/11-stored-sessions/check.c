/* The check of step 09.11. */
#include "learn/check/check.h"

static void recovers(void)
{
    const char *folder = scratch_folder();
    server_start_broker(folder);
    struct guest button = mqtt_join("button"), lamp = mqtt_join_kept("lamp", false);
    mqtt_publish(button, MESSAGE("a", "retained", .qos = 1, .retain = true));
    mqtt_subscribe(lamp, "a", 1);
    mqtt_acknowledge(lamp, mqtt_expect(lamp, MESSAGE("a", "retained", .qos = 1, .retain = true)));
    mqtt_subscribe(lamp, "b", 1);
    mqtt_unsubscribe(lamp, "b");
    mqtt_publish(button, MESSAGE("a", "seen", .qos = 1));
    uint16_t id = mqtt_expect(lamp, MESSAGE("a", "seen", .qos = 1));
    mqtt_disconnect(lamp);
    mqtt_publish(button, MESSAGE("a", "unseen", .qos = 1));
    server_crash();
    server_start_broker(folder);
    button = mqtt_join("button");
    mqtt_publish(button, MESSAGE("b", "unwanted", .qos = 1));
    mqtt_publish(button, MESSAGE("a", "new", .qos = 1));
    lamp = mqtt_join_kept("lamp", true);
    verdict_ask("lamp acknowledged \"retained\" before the crash, and not \"seen\". Is each change "
                "to\nits session logged, and replayed through the same function?");
    mqtt_expect_stored(lamp, MESSAGE("a", "seen", .qos = 1, .id = id));
    mqtt_expect_stored(lamp, MESSAGE("a", "unseen", .qos = 1));
    mqtt_expect(lamp, MESSAGE("a", "new", .qos = 1));
}

static void forgets(void)
{
    const char *folder = scratch_folder();
    server_start_broker(folder);
    mqtt_disconnect(mqtt_join_kept("door", false));
    mqtt_disconnect(mqtt_join_kept("lamp", false));
    struct guest lamp = mqtt_join("lamp");
    mqtt_subscribe(lamp, "a", 1);
    mqtt_publish(lamp, MESSAGE("b", "on", .qos = 1));
    server_crash();
    server_start_broker(folder);
    mqtt_join_kept("lamp", false);
    mqtt_join_kept("door", true);
}

const struct check checks[] = {
    {"a kept session and its queue are back after kill -9", recovers, NULL},
    {"a clean session, or one that was thrown away, does not come back", forgets, NULL},
    {0},
};

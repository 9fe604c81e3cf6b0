/* The check of step 09.7. */
#include "learn/check/check.h"

static void redelivers(void)
{
    server_start_broker(NULL);
    struct guest button = mqtt_join("button"), lamp = mqtt_join_kept("lamp", false);
    mqtt_subscribe(lamp, "a", 1);
    mqtt_publish(button, MESSAGE("a", "acknowledged", .qos = 1));
    mqtt_acknowledge(lamp, mqtt_expect(lamp, MESSAGE("a", "acknowledged", .qos = 1)));
    mqtt_publish(button, MESSAGE("a", "seen", .qos = 1));
    uint16_t id = mqtt_expect(lamp, MESSAGE("a", "seen", .qos = 1));
    mqtt_disconnect(lamp);
    mqtt_publish(button, MESSAGE("a", "unseen", .qos = 1));
    lamp = mqtt_join_kept("lamp", true);
    mqtt_expect(lamp, MESSAGE("a", "seen", .qos = 1, .dup = true, .id = id));
    uint16_t next_id = mqtt_expect(lamp, MESSAGE("a", "unseen", .qos = 1));
    mqtt_acknowledge(lamp, id);
    mqtt_acknowledge(lamp, next_id);
    mqtt_disconnect(lamp);
    mqtt_ping(mqtt_join_kept("lamp", true));
}

const struct check checks[] = {
    {"a client that comes back gets what it has not acknowledged, in order", redelivers, NULL},
    {0},
};

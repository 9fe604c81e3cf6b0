/* The check of step 09.6. */
#include "learn/check/check.h"

static void keeps(void)
{
    server_start_broker(NULL);
    struct guest button = mqtt_join("button"), lamp = mqtt_join_kept("lamp", false);
    mqtt_subscribe(lamp, "hall/lamp", 1);
    mqtt_disconnect(lamp);
    mqtt_publish(button, MESSAGE("hall/lamp", "missed"));
    mqtt_ping(button);
    lamp = mqtt_join_kept("lamp", true);
    mqtt_publish(button, MESSAGE("hall/lamp", "on"));
    mqtt_expect(lamp, MESSAGE("hall/lamp", "on"));
    struct guest old = {"the old lamp", lamp.fd};
    lamp = mqtt_join_kept("lamp", true);
    guest_expect_closed(old);
    mqtt_publish(button, MESSAGE("hall/lamp", "off"));
    mqtt_expect(lamp, MESSAGE("hall/lamp", "off"));
}

static void discards(void)
{
    server_start_broker(NULL);
    struct guest lamp = mqtt_join_kept("lamp", false);
    mqtt_subscribe(lamp, "hall/lamp", 0);
    mqtt_disconnect(lamp);
    lamp = mqtt_join("lamp");
    mqtt_publish(lamp, MESSAGE("hall/lamp", "unwanted"));
    mqtt_ping(lamp);
    mqtt_disconnect(lamp);
    mqtt_join_kept("lamp", false);
}

const struct check checks[] = {
    {"a kept session has its subscriptions when its client comes back", keeps, NULL},
    {"Clean Session 1 throws the old session away, and leaves none", discards, NULL},
    {0},
};

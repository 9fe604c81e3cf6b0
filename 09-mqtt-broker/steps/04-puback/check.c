/* The check of step 09.4. */
#include "learn/check/check.h"

static void acknowledges(void)
{
    server_start_broker(NULL);
    struct guest lamp = mqtt_join("lamp"), button = mqtt_join("button");
    mqtt_subscribe(lamp, "hall/lamp", 0);
    mqtt_publish(button, MESSAGE("hall/lamp", "on", .qos = 1));
    mqtt_expect(lamp, MESSAGE("hall/lamp", "on"));
    mqtt_publish(button, MESSAGE("nobody/listens", "on", .qos = 1));
    mqtt_publish(button, MESSAGE("hall/lamp", "off"));
    mqtt_ping(button);
}

const struct check checks[] = {
    {"a PUBLISH at QoS 1 is acknowledged and delivered", acknowledges, NULL},
    {0},
};

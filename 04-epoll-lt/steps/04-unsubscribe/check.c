/* The check of step 04.4. */
#include "learn/check/check.h"

static void unsubscribes(void)
{
    server_start_broker(NULL);
    struct guest lamp = mqtt_join("lamp"), button = mqtt_join("button");
    mqtt_subscribe(lamp, "a", 0);
    mqtt_subscribe(lamp, "b", 0);
    mqtt_subscribe(lamp, "c", 0);
    mqtt_unsubscribe(lamp, "b");
    mqtt_unsubscribe(lamp, "never/subscribed");
    mqtt_publish(button, MESSAGE("b", "unwanted"));
    mqtt_publish(button, MESSAGE("c", "wanted"));
    mqtt_expect(lamp, MESSAGE("c", "wanted"));
    guest_send(lamp, "a packet of type 15, which MQTT 3.1.1 does not have", "f0 00");
    guest_expect_closed(lamp);
}

const struct check checks[] = {
    {"an UNSUBSCRIBE ends that subscription alone", unsubscribes, NULL},
    {0},
};

/* The check of step 04.3. */
#include "learn/check/check.h"

static void routes(void)
{
    server_start_broker(NULL);
    struct guest lamp = mqtt_join("lamp"), fan = mqtt_join("fan"), button = mqtt_join("button");
    mqtt_subscribe(lamp, "hall/lamp", 0);
    mqtt_subscribe(lamp, "all", 0);
    mqtt_subscribe(lamp, "hall/lamp", 0);
    mqtt_subscribe(fan, "hall", 0);
    mqtt_subscribe(fan, "all", 0);
    mqtt_publish(button, MESSAGE("hall/lamp", "on"));
    verdict_ask("lamp's output arises during button's event. What makes your loop write it?");
    mqtt_expect(lamp, MESSAGE("hall/lamp", "on"));
    verdict_ask(NULL);
    mqtt_publish(button, MESSAGE("all", "off"));
    mqtt_expect(lamp, MESSAGE("all", "off"));
    mqtt_expect(fan, MESSAGE("all", "off"));
    mqtt_disconnect(fan);
    mqtt_publish(button, MESSAGE("all", mqtt_filler(20000)));
    mqtt_expect(lamp, MESSAGE("all", mqtt_filler(20000)));
}

static void routes_to_the_end(void)
{
    server_start_broker(NULL);
    struct guest lamp = mqtt_join("lamp"), button = mqtt_join("button");
    mqtt_subscribe(lamp, "a", 0);
    guest_send(lamp, "a PUBLISH to its own subscription", "30 06 00 01 'a' 00 ff 00");
    guest_expect(lamp, "that PUBLISH", "30 06 00 01 'a' 00 ff 00");
    server_pause();
    mqtt_publish(button, MESSAGE("a", "goodbye"));
    guest_reset(button);
    server_resume();
    mqtt_expect(lamp, MESSAGE("a", "goodbye"));
}

const struct check checks[] = {
    {"a message reaches each subscriber of its topic once, and nobody else", routes, NULL},
    {"a payload may hold any bytes, and a last message is not lost", routes_to_the_end, NULL},
    {0},
};

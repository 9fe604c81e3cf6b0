/* The check of step 09.2. */
#include "learn/check/check.h"

static void retains(void)
{
    server_start_broker(NULL);
    struct guest lamp = mqtt_join("lamp"), door = mqtt_join("door");
    mqtt_publish(door, MESSAGE("hall/door", "open", .retain = true));
    mqtt_publish(door, MESSAGE("cellar/door", "locked", .retain = true));
    mqtt_publish(door, MESSAGE("hall/door", "shut", .retain = true));
    mqtt_publish(door, MESSAGE("hall/door", "knocked at"));
    mqtt_ping(door);
    mqtt_subscribe(lamp, "hall/#", 0);
    mqtt_expect(lamp, MESSAGE("hall/door", "shut", .retain = true));
    story_add("Next: one who has subscribed already gets a message without RETAIN.");
    mqtt_publish(door, MESSAGE("hall/door", "ajar", .retain = true));
    mqtt_expect(lamp, MESSAGE("hall/door", "ajar"));
    story_add("Next: an empty payload removes the retained message.");
    mqtt_publish(door, MESSAGE("hall/door", "", .retain = true));
    mqtt_expect(lamp, MESSAGE("hall/door", ""));
    struct guest fan = mqtt_join("fan");
    mqtt_subscribe(fan, "+/door", 0);
    mqtt_expect(fan, MESSAGE("cellar/door", "locked", .retain = true));
    mqtt_ping(fan);
}

const struct check checks[] = {
    {"a new subscriber gets the last retained message of each topic", retains, NULL},
    {0},
};

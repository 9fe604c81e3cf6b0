/* The check of step 09.10. */
#include "learn/check/check.h"

static void recovers(void)
{
    const char *folder = scratch_folder();
    server_start_broker(folder);
    struct guest door = mqtt_join("door");
    mqtt_publish(door, MESSAGE("hall/door", "open", .qos = 1, .retain = true));
    mqtt_publish(door, MESSAGE("shed/door", "open", .qos = 1, .retain = true));
    mqtt_publish(door, MESSAGE("shed/door", "", .qos = 1, .retain = true));
    mqtt_publish(door, MESSAGE("hall/door", "shut", .qos = 1, .retain = true));
    server_crash();
    size_t size = disk_find(folder, "shut").size;
    server_start_broker(folder);
    struct guest lamp = mqtt_join("lamp");
    mqtt_subscribe(lamp, "+/door", 0);
    mqtt_expect(lamp, MESSAGE("hall/door", "shut", .retain = true));
    mqtt_ping(lamp);
    if (disk_find(folder, "shut").size > size)
        harness_fail(
            "The log has grown though nothing was published. Is a replayed record logged again?");
    mqtt_publish(lamp, MESSAGE("hall/lamp", "on", .qos = 1, .retain = true));
    server_crash();
    server_start_broker(folder);
    struct guest fan = mqtt_join("fan");
    mqtt_subscribe(fan, "hall/door", 0);
    mqtt_expect(fan, MESSAGE("hall/door", "shut", .retain = true));
    mqtt_subscribe(fan, "hall/lamp", 0);
    mqtt_expect(fan, MESSAGE("hall/lamp", "on", .retain = true));
}

const struct check checks[] = {
    {"retained messages are back after kill -9", recovers, NULL},
    {0},
};

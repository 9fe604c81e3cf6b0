/* The check of step 09.9. */
#include "learn/check/check.h"

static void logs(void)
{
    const char *folder = scratch_printf("%s/data", scratch_folder());
    server_start_broker(folder);
    struct guest door = mqtt_join("door");
    mqtt_publish(door, MESSAGE("hall/door", "retained-payload", .retain = true));
    mqtt_publish(door, MESSAGE("hall/bell", "acknowledged-payload", .qos = 1));
    server_crash();
    disk_find(folder, "retained-payload");
    disk_find(folder, "acknowledged-payload");
}

const struct check checks[] = {
    {"a message is in a file under --data-dir by the time of its PUBACK", logs, NULL},
    {0},
};

/* The check of step 09.3. */
#include "learn/check/check.h"

static struct guest join_with_will(const char *id, const char *will, bool retain)
{
    return mqtt_join_with(
        (struct wire_connect){.id = id, .will = MESSAGE("gone", will, .retain = retain)}, false);
}

static void publishes_wills(void)
{
    server_start_broker(NULL);
    struct guest watcher = mqtt_join("watcher");
    mqtt_subscribe(watcher, "gone", 0);
    mqtt_disconnect(join_with_will("door", "door said goodbye", false));
    guest_reset(join_with_will("lamp", "lamp broke off", false));
    mqtt_expect(watcher, MESSAGE("gone", "lamp broke off"));
    join_with_will("bell", "bell was replaced", false);
    mqtt_join("bell");
    mqtt_expect(watcher, MESSAGE("gone", "bell was replaced"));
    struct guest fan = join_with_will("fan", "fan left", true);
    mqtt_subscribe(fan, "gone", 0);
    guest_leave(fan);
    mqtt_expect(watcher, MESSAGE("gone", "fan left"));
    struct guest latecomer = mqtt_join("latecomer");
    mqtt_subscribe(latecomer, "gone", 0);
    mqtt_expect(latecomer, MESSAGE("gone", "fan left", .retain = true));
}

const struct check checks[] = {
    {"a will is published when a client goes without a DISCONNECT", publishes_wills, NULL},
    {0},
};

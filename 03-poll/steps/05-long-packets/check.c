/* The check of step 03.5. */
#include "learn/check/check.h"

static void skips_long_packets(void)
{
    server_start_broker(NULL);
    struct guest lamp = mqtt_join("lamp");
    guest_send(lamp, "the start of a PUBLISH whose remaining length is 128", "30 80");
    server_await_asleep();
    guest_send(lamp, "the rest of it", scratch_printf("01 00 01 'a' '%s'", mqtt_filler(125)));
    mqtt_ping(lamp);
    const size_t lengths[] = {124, 318, 20000, 1000000};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        mqtt_publish(lamp, MESSAGE("a", mqtt_filler(lengths[i])));
        mqtt_ping(lamp);
    }
}

static void refuses_too_long(void)
{
    server_start_broker(NULL);
    struct guest door = mqtt_join("door");
    struct guest lamp = mqtt_join("lamp");
    guest_send(lamp, "a header that announces 2 MiB", "30 80 80 80 01");
    guest_expect_closed(lamp);
    struct guest fan = mqtt_join("fan");
    guest_send(fan, "a header whose length goes on to a fifth byte", "30 80 80 80 80 80");
    guest_expect_closed(fan);
    mqtt_ping(door);
}

const struct check checks[] = {
    {"the packet after a long one is found", skips_long_packets, NULL},
    {"a length that is too great closes that client alone", refuses_too_long, NULL},
    {0},
};

/* The check of step 08.5. */
#include "learn/check/check.h"

enum {
    MESSAGES = 100,
    MOST_WAKE_UPS = 20,
    DELAY_MS = 300
};

static void wakes_once(void)
{
    struct recorder *server = server_start(WORDS("--mode", "mqtt", "--threads", "2"));
    struct guest lamp = mqtt_join("lamp"), button = mqtt_join("button");
    mqtt_subscribe(lamp, "a", 0);
    struct wire wire = {0};
    for (int i = 0; i < MESSAGES; i++)
        wire_put_publish(&wire, MESSAGE("a", "on"));
    story_add("From now on a loop is held up for %d ms before it reads its eventfd.", DELAY_MS);
    recorder_delay_wake_ups(server, DELAY_MS);
    size_t before = calls_count(server, CALL_WRITE, DESCRIPTOR_WAKE_UP);
    guest_send_wire(button, "100 PUBLISHes together", &wire);
    guest_expect_wire(lamp, "all 100", &wire, NULL);
    size_t wake_ups = calls_count(server, CALL_WRITE, DESCRIPTOR_WAKE_UP) - before;
    if (wake_ups > MOST_WAKE_UPS)
        harness_fail("Your server wrote to an eventfd %zu times, where once would do.", wake_ups);
    mqtt_publish(button, MESSAGE("a", "off"));
    mqtt_expect(lamp, MESSAGE("a", "off"));
}

const struct check checks[] = {
    {"a loop that has been woken is not woken again for each task", wakes_once, NULL},
    {0},
};

/* The check of step 09.8. */
#include "learn/check/check.h"

enum {
    MESSAGES = 20,
    PAYLOAD_BYTES = 500000
};

static void is_bounded(void)
{
    server_start_broker(NULL);
    struct guest camera = mqtt_join("camera"), screen = mqtt_join_kept("screen", false);
    mqtt_subscribe(screen, "film", 1);
    mqtt_disconnect(screen);
    mqtt_publish(camera, MESSAGE("film", "the title", .qos = 1));
    const char *payload = mqtt_filler(PAYLOAD_BYTES);
    for (int i = 0; i < MESSAGES; i++)
        mqtt_publish(camera, MESSAGE("film", payload, .qos = 1));
    story_add("That was 10 MB for screen, whose queue should hold 6 MiB.");
    server_expect_log("screen", 1);
    screen = mqtt_join_kept("screen", true);
    mqtt_acknowledge(screen, mqtt_expect(screen, MESSAGE("film", "the title", .qos = 1)));
    for (int i = 0; i < (6 << 20) / PAYLOAD_BYTES; i++)
        mqtt_acknowledge(screen, mqtt_expect(screen, MESSAGE("film", payload, .qos = 1)));
}

const struct check checks[] = {
    {"a full queue takes no more, says so, and keeps what it has", is_bounded, NULL},
    {0},
};

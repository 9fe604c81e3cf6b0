/* The check of step 09.1. */
#include "learn/check/check.h"

static const struct example {
    const char *filter, *topic;
    bool matches;
} examples[] = {
    {"home/+/lamp", "home/hall/lamp", true},
    {"home/+", "home/hall/lamp", false},
    {"home/+", "home", false},
    {"home/+", "home/", true},
    {"+/+", "/hall", true},
    {"home/#", "home/hall/lamp", true},
    {"home/#", "home", true},
    {"home/+/#", "home/hall", true},
    {"home/#", "homes", false},
    {"home/hall", "home/ha", false},
    {"#", "home/hall", true},
    {"#", "$SYS/load", false},
    {"+/load", "$SYS/load", false},
    {"$SYS/#", "$SYS/load", true},
};

static void matches(void)
{
    server_start_broker(NULL);
    struct guest lamp = mqtt_join("lamp"), button = mqtt_join("button");
    mqtt_subscribe(lamp, "end", 0);
    for (size_t i = 0; i < sizeof examples / sizeof *examples; i++) {
        const struct example *example = &examples[i];
        story_add("Next: %s must %smatch %s.", example->filter, example->matches ? "" : "not ",
                  example->topic);
        mqtt_subscribe(lamp, example->filter, 0);
        mqtt_publish(button, MESSAGE(example->topic, "on"));
        mqtt_publish(button, MESSAGE("end", "that is all"));
        if (example->matches)
            mqtt_expect(lamp, MESSAGE(example->topic, "on"));
        mqtt_expect(lamp, MESSAGE("end", "that is all"));
        mqtt_unsubscribe(lamp, example->filter);
    }
}

static void refuses_misuse(void)
{
    server_start_broker(NULL);
    struct guest lamp = mqtt_join("lamp"), button = mqtt_join("button");
    guest_send(lamp, "a SUBSCRIBE to #/a", "82 08 00 01 00 03 '#/a' 00");
    guest_expect_closed(lamp);
    mqtt_publish(button, MESSAGE("a/+", "on"));
    guest_expect_closed(button);
}

const struct check checks[] = {
    {"filters match the topics that they should, and no others", matches, NULL},
    {"a wildcard in the wrong place closes the client", refuses_misuse, NULL},
    {0},
};

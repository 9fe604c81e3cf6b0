/* The check of step 09.5. */
#include "learn/check/check.h"

static void delivers(void)
{
    server_start_broker(NULL);
    struct guest lamp = mqtt_join("lamp"), button = mqtt_join("button");
    mqtt_subscribe(lamp, "hall/lamp", 1);
    mqtt_publish(button, MESSAGE("hall/lamp", "on", .qos = 1));
    uint16_t first = mqtt_expect(lamp, MESSAGE("hall/lamp", "on", .qos = 1));
    mqtt_publish(button, MESSAGE("hall/lamp", "off", .qos = 1));
    uint16_t second = mqtt_expect(lamp, MESSAGE("hall/lamp", "off", .qos = 1));
    if (first == second)
        harness_fail("Both messages have the packet id %u, so a PUBACK could mean either.", first);
    mqtt_acknowledge(lamp, first);
    mqtt_acknowledge(lamp, second);
    mqtt_ping(lamp);
}

static void chooses_the_qos(void)
{
    server_start_broker(NULL);
    struct guest lamp = mqtt_join("lamp"), button = mqtt_join("button");
    mqtt_subscribe(lamp, "hall/#", 0);
    guest_send(lamp, "a SUBSCRIBE to hall/lamp at QoS 2", "82 0e 00 07 00 09 'hall/lamp' 02");
    guest_expect(lamp, "a SUBACK that grants QoS 1", "90 03 00 07 01");
    mqtt_subscribe(lamp, "+/lamp", 0);
    mqtt_publish(button, MESSAGE("hall/lamp", "on"));
    mqtt_expect(lamp, MESSAGE("hall/lamp", "on"));
    mqtt_publish(button, MESSAGE("hall/lamp", "off", .qos = 1));
    mqtt_acknowledge(lamp, mqtt_expect(lamp, MESSAGE("hall/lamp", "off", .qos = 1)));
    mqtt_publish(button, MESSAGE("door", "shut", .qos = 1, .retain = true));
    mqtt_subscribe(lamp, "door", 1);
    mqtt_expect(lamp, MESSAGE("door", "shut", .qos = 1, .retain = true));
}

const struct check checks[] = {
    {"a subscriber at QoS 1 gets each message with a packet id of its own", delivers, NULL},
    {"a message goes at the lower of its own QoS and the one granted", chooses_the_qos, NULL},
    {0},
};

/* The check of step 04.6. */
#include "learn/check/check.h"

static void takes_over(void)
{
    server_start_broker(NULL);
    struct guest old = mqtt_join("lamp");
    old.name = "the old lamp";
    struct guest lamp = mqtt_join("lamp");
    guest_expect_closed(old);
    mqtt_subscribe(lamp, "hall/lamp", 0);
    mqtt_publish(mqtt_join("button"), MESSAGE("hall/lamp", "on"));
    mqtt_expect(lamp, MESSAGE("hall/lamp", "on"));
}

static void survives_a_batch(void)
{
    server_start_broker(NULL);
    struct guest lamp = guest_connect("the new lamp");
    struct guest old = mqtt_join("lamp");
    server_pause();
    guest_send(lamp, "a CONNECT with the same id", "10 10 00 04 'MQTT' 04 02 00 00 00 04 'lamp'");
    guest_send(old, "a PUBLISH", "30 03 00 01 'a'");
    server_resume();
    guest_expect(lamp, "a CONNACK", "20 02 00 00");
    guest_expect_closed(old);
    mqtt_ping(lamp);
}

static void lets_the_nameless_be(void)
{
    server_start_broker(NULL);
    struct guest first = mqtt_join("");
    mqtt_ping(mqtt_join(""));
    mqtt_ping(first);
}

const struct check checks[] = {
    {"a second connection with the same id replaces the first", takes_over, NULL},
    {"the old connection may have an event of its own in the same batch", survives_a_batch, NULL},
    {"clients with an empty id do not replace each other", lets_the_nameless_be, NULL},
    {0},
};

/* The check of step 03.6. */
#include "learn/check/check.h"

static void expect_refusal(const char *what, const char *hex)
{
    struct guest lamp = guest_connect("lamp");
    guest_send(lamp, what, hex);
    guest_expect_closed(lamp);
}

static void refuses_version_5(void)
{
    server_start_broker(NULL);
    struct guest lamp = guest_connect("lamp");
    guest_send(lamp, "a CONNECT of MQTT 5", "10 11 00 04 'MQTT' 05 02 00 00 00 00 04 'lamp'");
    guest_expect(lamp, "a CONNACK with return code 1", "20 02 00 01");
    guest_expect_closed(lamp);
}

static void demands_a_connect(void)
{
    server_start_broker(NULL);
    expect_refusal("a PINGREQ before any CONNECT", "c0 00");
    expect_refusal("a CONNECT whose id claims 200 bytes and has 4",
                   "10 10 00 04 'MQTT' 04 02 00 00 00 c8 'lamp'");
    struct guest door = mqtt_join("door");
    guest_send(door, "a second CONNECT", "10 10 00 04 'MQTT' 04 02 00 00 00 04 'door'");
    guest_expect_closed(door);
    mqtt_disconnect(mqtt_join_with(
        (struct wire_connect){.id = "fan", .user = "ann", .password = "secret"}, false));
    mqtt_ping(mqtt_join(""));
}

const struct check checks[] = {
    {"a client of another version is told so", refuses_version_5, NULL},
    {"one sound CONNECT must come first", demands_a_connect, NULL},
    {0},
};

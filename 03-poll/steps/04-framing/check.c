/* The check of step 03.4. */
#include "learn/check/check.h"

static void takes_several(void)
{
    server_start_broker(NULL);
    struct guest lamp = guest_connect("lamp");
    guest_send(lamp, "a CONNECT and two PINGREQs together",
               "10 10 00 04 'MQTT' 04 02 00 00 00 04 'lamp' c0 00 c0 00");
    guest_expect(lamp, "a CONNACK and two PINGRESPs", "20 02 00 00 d0 00 d0 00");
}

static void joins_pieces(void)
{
    server_start_broker(NULL);
    struct guest lamp = guest_connect("lamp");
    struct guest door = mqtt_join("door");
    const char *const pieces[] = {"10", "10 00 04 'MQ'", "'TT' 04 02 00 00 00 04 'lam'"};
    for (size_t i = 0; i < sizeof pieces / sizeof *pieces; i++) {
        guest_send(lamp, "a piece of a CONNECT", pieces[i]);
        mqtt_ping(door);
        server_await_asleep();
        if (tcp_readable_within(lamp.fd, 0))
            harness_fail("Your server answered lamp, or closed it, before its packet was whole.");
    }
    guest_send(lamp, "the last byte, and half of a PINGREQ", "'p' c0");
    guest_expect(lamp, "a CONNACK", "20 02 00 00");
    guest_send(lamp, "the other half", "00");
    guest_expect(lamp, "a PINGRESP", "d0 00");
}

const struct check checks[] = {
    {"several packets in one read are all answered", takes_several, NULL},
    {"a packet that comes in pieces is answered once it is whole", joins_pieces, NULL},
    {0},
};

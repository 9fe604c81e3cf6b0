/* The check of step 05.4. */
#include "learn/check/check.h"

enum {
    MESSAGES = 100,
    MOST_SENDS = 10
};

static void gathers(void)
{
    struct recorder *server = server_start_broker(NULL);
    struct guest lamp = mqtt_join("lamp");
    mqtt_subscribe(lamp, "a", 0);
    struct wire wire = {0};
    for (int i = 0; i < MESSAGES; i++)
        wire_put_publish(&wire, MESSAGE("a", "on"));
    server_await_asleep();
    size_t before = calls_count(server, CALL_WRITE, DESCRIPTOR_CONNECTION);
    guest_send_wire(lamp, "100 PUBLISHes together, to its own subscription", &wire);
    guest_expect_wire(lamp, "all 100", &wire, NULL);
    server_await_asleep();
    size_t sends = calls_count(server, CALL_WRITE, DESCRIPTOR_CONNECTION) - before;
    if (sends > MOST_SENDS)
        harness_fail("Your server made %zu calls to send what it had found in one read.", sends);
}

const struct check checks[] = {
    {"what one turn has for a client leaves in one send", gathers, NULL},
    {0},
};

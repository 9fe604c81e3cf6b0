/* The check of step 06.2. */
#include "learn/check/check.h"

enum {
    PAUSE_MS = 300,
    ALLOWED_MS = 1500,
    LATEST_MS = 5000
};

static void expires(void)
{
    server_start_broker(NULL);
    struct guest timeless = mqtt_join("timeless");
    struct guest lamp = mqtt_join_with((struct wire_connect){.id = "lamp", .keep_alive = 1}, false);
    deadline_sleep_ms(PAUSE_MS);
    int64_t last_packet_ms = deadline_now_ms();
    mqtt_ping(lamp);
    story_add("Everybody falls silent.");
    if (!tcp_readable_within(lamp.fd, LATEST_MS))
        harness_fail("After 5 s lamp is still connected. It should have been closed after 1.5 s.");
    int64_t silent_ms = deadline_now_ms() - last_packet_ms;
    guest_expect_closed(lamp);
    if (silent_ms < ALLOWED_MS - 20)
        harness_fail("That was only %d ms after lamp's last packet. It is allowed 1,500.",
                     (int)silent_ms);
    mqtt_ping(timeless);
    server_await_asleep();
}

const struct check checks[] = {
    {"a client that is silent past its keep-alive is closed, and no other", expires, NULL},
    {0},
};

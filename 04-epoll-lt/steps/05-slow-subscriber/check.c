/* The check of step 04.5. */
#include "learn/check/check.h"

#include <poll.h>

enum {
    MESSAGES = 30,
    PAYLOAD_BYTES = 500000
};

static void cuts_off(void)
{
    server_start_broker(NULL);
    struct guest frozen = mqtt_join("frozen"), camera = mqtt_join("camera");
    mqtt_subscribe(frozen, "film", 0);
    story_add("frozen stops reading, and camera is about to publish 15 MB.");
    const char *payload = mqtt_filler(PAYLOAD_BYTES);
    for (int i = 0; i < MESSAGES; i++)
        mqtt_publish(camera, MESSAGE("film", payload));
    mqtt_ping(camera);
    server_await_asleep();
    story_add("frozen reads again, to see whether its connection has ended.");
    static char chunk[PAYLOAD_BYTES];
    for (size_t total = 0, count = 1; count > 0; total += count) {
        if (total >= (size_t)MESSAGES * PAYLOAD_BYTES)
            marker_accuse("unbounded-buffer", "Your server kept all 15 MB for frozen. It should "
                                              "have hung up when 8 MiB were waiting.");
        tcp_await(frozen.fd, POLLIN, "your server to end frozen's connection.");
        count = tcp_receive_some(frozen.fd, chunk, sizeof chunk);
    }
    server_expect_log("", 1);
    mqtt_publish(camera, MESSAGE("film", "the end"));
    mqtt_ping(camera);
}

const struct check checks[] = {
    {"a subscriber that never reads is cut off, and nobody else suffers", cuts_off, NULL},
    {0},
};

/* The check of step 02.5. */
#include "learn/check/check.h"

enum {
    FLOOD_BYTES = 12 << 20,
    MOST_HELD_BYTES = 1 << 20
};

static void pauses_a_hog(void)
{
    struct recorder *server = server_start(NULL);
    struct guest hog = guest_connect("Hog");
    size_t sent = guest_flood(hog, FLOOD_BYTES);
    server_await_asleep();
    uint64_t held = calls_last(server, CALL_READ, DESCRIPTOR_CONNECTION).total_read -
                    calls_last(server, CALL_WRITE, DESCRIPTOR_CONNECTION).total_written;
    if (held > MOST_HELD_BYTES)
        marker_accuse("unbounded-buffer",
                      "Your server has read %zu bytes more from Hog than it could send back. It "
                      "should have stopped reading at about 64 KiB.",
                      (size_t)held);
    guest_echo(guest_connect("Ann"), "hello");
    if (check_has_reached("05.1"))
        verdict_ask("with edges, what brings you back to a client that you have paused? Steps 05.3 "
                    "and\n05.4 explain when an event is sure to come.");
    story_add("Hog begins to read.");
    guest_expect_flood(hog, sent);
}

const struct check checks[] = {
    {"a client that never reads costs little memory, and loses nothing", pauses_a_hog, NULL},
    {0},
};

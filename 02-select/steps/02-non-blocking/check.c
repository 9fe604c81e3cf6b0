/* The check of step 02.2. */
#include "learn/check/check.h"

static void never_blocks(void)
{
    struct recorder *server = server_start(NULL);
    guest_echo(guest_connect("Ann"), "hello");
    server_await_asleep();
    const struct call calls[] = {calls_last(server, CALL_WRITE, DESCRIPTOR_CONNECTION),
                                 calls_last(server, CALL_READ, DESCRIPTOR_CONNECTION),
                                 calls_last(server, CALL_ACCEPT, DESCRIPTOR_LISTENER)};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        if (calls[i].blocking)
            marker_accuse("blocking-socket",
                          "Your server called %s on fd %d, which is a blocking socket. If that "
                          "call sleeps, every client waits.",
                          calls[i].name, calls[i].fd);
    }
}

static void ignores_a_hog(void)
{
    server_start(NULL);
    guest_flood(guest_connect("Hog"), 8 << 20);
    guest_echo(guest_connect("Ann"), "hello");
}

const struct check checks[] = {
    {"no call on a socket can put your server to sleep", never_blocks, NULL},
    {"a client that never reads keeps nobody else waiting", ignores_a_hog, "02.5"},
    {0},
};

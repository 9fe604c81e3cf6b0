/* The check of step 01.2. */
#include "learn/check/check.h"

static void echoes(void)
{
    struct recorder *server = server_start(NULL);
    struct guest ann = guest_connect("Ann");
    guest_echo(ann, "hello");
    guest_echo(ann, "hi");
    guest_send(ann, "bytes that are not text", "01 00 ff 00");
    guest_expect(ann, "the same bytes", "01 00 ff 00");
    guest_half_close(ann);
    guest_expect_closed(ann);
    guest_echo(guest_connect("Bob"), "next");
    server_await_asleep();
    if (calls_count(server, CALL_CLOSE, DESCRIPTOR_CONNECTION) == 0)
        harness_fail("Ann has gone, but your server never called close on her socket.");
}

const struct check checks[] = {
    {"each client gets its own bytes back, one client after another", echoes, NULL},
    {0},
};

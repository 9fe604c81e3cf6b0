/* The check of step 05.3. */
#include "learn/check/check.h"

static void registers_once(void)
{
    struct recorder *server = server_start(NULL);
    struct guest ann = guest_connect("Ann");
    guest_echo(ann, "hello");
    story_add("From now on a send takes at most 1,000 bytes, as if the socket were nearly full.");
    recorder_shorten_writes(server, 1000);
    guest_expect_flood(ann, guest_flood(ann, 3000));
    server_await_asleep();
    size_t calls = calls_count(server, CALL_EPOLL_CTL, DESCRIPTOR_CONNECTION);
    if (calls > 1)
        harness_fail("Your server called epoll_ctl %zu times for Ann's socket.", calls);
}

const struct check checks[] = {
    {"a client costs one epoll_ctl, however often its socket fills", registers_once, NULL},
    {0},
};

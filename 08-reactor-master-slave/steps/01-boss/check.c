/* The check of step 08.1. */
#include "learn/check/check.h"

static void hands_over(void)
{
    struct recorder *server = server_start(WORDS("--threads", "1"));
    guest_echo(guest_connect("Ann"), "hello");
    guest_echo(guest_connect("Bob"), "hello");
    server_await_asleep();
    if (calls_last(server, CALL_ACCEPT, DESCRIPTOR_LISTENER).thread ==
        calls_last(server, CALL_READ, DESCRIPTOR_CONNECTION).thread)
        marker_accuse(
            "wrong-model",
            "The thread that accepted Bob also read from him. The boss should only accept.");
    calls_expect_one_owner(server);
    size_t threads = calls_io_threads(server);
    if (threads != 1)
        harness_fail("%zu threads served clients, where one worker loop should serve them all.",
                     threads);
}

const struct check checks[] = {
    {"one thread accepts, and another serves", hands_over, NULL},
    {0},
};

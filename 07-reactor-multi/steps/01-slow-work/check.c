/* The check of step 07.1. */
#include "learn/check/check.h"

static void works_elsewhere(void)
{
    server_start(WORDS("--slow-ms", "60000", "--threads", "1"));
    struct guest ann = guest_connect("Ann");
    guest_say(ann, "a slow request");
    server_await_asleep();
    guest_echo(guest_connect("Bob"), "a quick one");
    if (tcp_readable_within(ann.fd, 0))
        harness_fail("Ann has her answer already, though her request should take a minute.");
}

static void answers(void)
{
    server_start(WORDS("--slow-ms", "50"));
    struct guest ann = guest_connect("Ann");
    guest_echo(ann, "a slow request");
    guest_echo(ann, "another slow one");
}

const struct check checks[] = {
    {"slow work holds up only the client that asked for it", works_elsewhere, NULL},
    {"a slow request is answered in the end", answers, NULL},
    {0},
};

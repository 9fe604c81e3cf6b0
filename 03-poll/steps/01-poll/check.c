/* The check of step 03.1. */
#include "learn/check/check.h"

enum {
    CROWD = 1100
};

static void uses_poll(void)
{
    struct recorder *server = server_start(NULL);
    story_add("Several clients connect, and each has a few words echoed.");
    model_expect_structure(server, 3);
}

static void has_no_ceiling(void)
{
    if (!tcp_make_room(CROWD))
        check_skip("`ulimit -Hn` is too low for 1,100 clients");
    server_start_limited(NULL, (struct process_limits){.soft_descriptors = 1024});
    struct guest ann = guest_connect("Ann");
    story_add("%d more clients connect.", CROWD);
    for (int i = 0; i < CROWD; i++)
        tcp_connect(server_port());
    guest_echo(guest_connect("Zoe"), "the last");
    guest_echo(ann, "the first");
}

static void closes_after_a_reset(void)
{
    struct recorder *server = server_start(NULL);
    struct guest ann = guest_connect("Ann");
    guest_echo(ann, "hello");
    guest_reset(ann);
    guest_echo(guest_connect("Bob"), "hello");
    server_await_asleep();
    if (calls_count(server, CALL_CLOSE, DESCRIPTOR_CONNECTION) == 0)
        harness_fail("Ann has gone, but your server never called close on her socket.");
}

const struct check checks[] = {
    {"your server waits in poll", uses_poll, "04.1"},
    {"more than 1,024 clients are served at once", has_no_ceiling, NULL},
    {"a client that breaks off is closed", closes_after_a_reset, NULL},
    {0},
};

/* The check of step 03.2. */
#include "learn/check/check.h"

#include <unistd.h>

enum {
    DESCRIPTORS = 40
};

static void copes(void)
{
    story_add("It allows your server only %d descriptors.", DESCRIPTORS);
    server_start_limited(NULL, (struct process_limits){.descriptors = DESCRIPTORS});
    struct guest ann = guest_connect("Ann");
    struct guest bob = guest_connect("Bob");
    guest_echo(ann, "hello");
    guest_echo(bob, "hello");
    story_add("%d more clients connect.", DESCRIPTORS);
    int crowd[DESCRIPTORS];
    for (int i = 0; i < DESCRIPTORS; i++)
        crowd[i] = tcp_connect(server_port());
    server_await_asleep();
    server_expect_log("", 1);
    guest_echo(ann, "still there?");
    story_add("Those %d leave again.", DESCRIPTORS);
    for (int i = 0; i < DESCRIPTORS; i++)
        close(crowd[i]);
    guest_echo(ann, "they have gone");
    server_await_asleep();
    guest_echo(guest_connect("Zoe"), "hello");
}

const struct check checks[] = {
    {"your server, with no descriptors left, says so, sleeps, and recovers", copes, NULL},
    {0},
};

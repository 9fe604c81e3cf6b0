/* The check of step 06.1. */
#include "learn/check/check.h"

#include <signal.h>

static void expect_report(struct recorder *server, int count)
{
    server_await_asleep();
    story_add("It sends your server SIGUSR1.");
    process_signal(server->process, SIGUSR1);
    server_expect_log(scratch_printf("clients: %d\n", count), 1);
}

static void reports(void)
{
    struct recorder *server = server_start(NULL);
    struct guest ann = guest_connect("Ann");
    guest_echo(ann, "hello");
    struct guest bob = guest_connect("Bob");
    guest_echo(bob, "hello");
    expect_report(server, 2);
    guest_half_close(bob);
    guest_expect_closed(bob);
    expect_report(server, 1);
    guest_echo(ann, "still there?");
    server_await_asleep();
    if (calls_count(server, CALL_READ, DESCRIPTOR_SIGNAL) == 0)
        harness_fail("Your server reported, but it never read from a signalfd.");
}

const struct check checks[] = {
    {"SIGUSR1 reaches the loop through a descriptor, and gets a report", reports, NULL},
    {0},
};

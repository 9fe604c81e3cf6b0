/* The check of step 07.2. */
#include "learn/check/check.h"

static void hands_back(void)
{
    struct recorder *server = server_start(WORDS("--slow-ms", "20"));
    struct guest ann = guest_connect("Ann");
    guest_echo(ann, "a slow request");
    guest_echo(ann, "another slow one");
    server_await_asleep();
    calls_expect_one_owner(server);
    if (calls_count(server, CALL_WRITE, DESCRIPTOR_WAKE_UP) == 0)
        harness_fail("Nobody wrote to an eventfd, so the loop found those answers only by chance.");
}

static void loses_no_wake_up(void)
{
    struct recorder *server = server_start(WORDS("--slow-ms", "50", "--threads", "1"));
    struct guest ann = guest_connect("Ann"), bob = guest_connect("Bob");
    guest_echo(bob, "hello");
    story_add("From now on your loop is held up for 200 ms before it reads its eventfd.");
    recorder_delay_wake_ups(server, 200);
    guest_say(ann, "slow 1");
    deadline_sleep_ms(30);
    guest_say(bob, "slow 2");
    verdict_ask("does mailbox_collect read the eventfd before it takes the tasks?");
    guest_hear(ann, "slow 1");
    guest_hear(bob, "slow 2");
}

const struct check checks[] = {
    {"the loop sends a slow request's answer, as soon as it is ready", hands_back, NULL},
    {"a task that is posted while the loop collects is not forgotten", loses_no_wake_up, NULL},
    {0},
};

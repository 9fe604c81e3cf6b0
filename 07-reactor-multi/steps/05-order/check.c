/* The check of step 07.5. */
#include "learn/check/check.h"

static void keeps_order(void)
{
    server_start(WORDS("--slow-ms", "300"));
    struct guest ann = guest_connect("Ann");
    guest_say(ann, "slow first,");
    server_await_asleep();
    guest_say(ann, " quick second");
    verdict_ask("is Ann left unread while her job runs, and read again when it is done?");
    guest_hear(ann, "slow first, quick second");
}

static void answers_before_closing(void)
{
    server_start(WORDS("--slow-ms", "100"));
    struct guest ann = guest_connect("Ann");
    guest_say(ann, "slow");
    guest_half_close(ann);
    guest_hear(ann, "slow");
    guest_expect_closed(ann);
}

const struct check checks[] = {
    {"a client's answers come in the order of its requests", keeps_order, NULL},
    {"a half-close waits for a slow answer", answers_before_closing, NULL},
    {0},
};

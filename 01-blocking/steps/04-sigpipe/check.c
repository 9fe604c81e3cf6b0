/* The check of step 01.4. */
#include "learn/check/check.h"

static void survives(void)
{
    server_start(NULL);
    struct guest ann = guest_connect("Ann");
    guest_echo(ann, "hello");
    server_pause();
    guest_say(ann, "goodbye");
    guest_half_close(ann);
    guest_reset(ann);
    server_resume();
    guest_echo(guest_connect("Bob"), "still there?");
}

const struct check checks[] = {
    {"a client that vanishes does not take your server with it", survives, NULL},
    {0},
};

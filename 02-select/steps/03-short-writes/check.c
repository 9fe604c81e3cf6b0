/* The check of step 02.3. */
#include "learn/check/check.h"

static void keeps_the_rest(void)
{
    struct recorder *server = server_start(NULL);
    struct guest ann = guest_connect("Ann");
    guest_echo(ann, "hello");
    story_add("From now on a send takes at most 1,000 bytes, as if the socket were nearly full.");
    recorder_shorten_writes(server, 1000);
    guest_expect_flood(ann, guest_flood(ann, 10000));
    guest_echo(ann, "bye");
    server_await_asleep();
}

const struct check checks[] = {
    {"bytes that the socket does not take at once are sent later", keeps_the_rest, NULL},
    {0},
};

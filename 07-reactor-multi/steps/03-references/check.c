/* The check of step 07.3. */
#include "learn/check/check.h"

static void outlives_its_client(void)
{
    server_start(WORDS("--slow-ms", "300", "--threads", "1"));
    struct guest ann = guest_connect("Ann");
    guest_say(ann, "slow, from Ann");
    server_await_asleep();
    guest_reset(ann);
    server_await_asleep();
    struct guest bob = guest_connect("Bob");
    guest_echo(bob, "slow, from Bob");
    guest_echo(bob, "bye");
}

const struct check checks[] = {
    {"a client may leave while its job is running", outlives_its_client, NULL},
    {0},
};

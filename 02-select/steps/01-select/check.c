/* The check of step 02.1. */
#include "learn/check/check.h"

static void uses_select(void)
{
    struct recorder *server = server_start(NULL);
    server_await_asleep();
    const struct recording *recording = recorder_read(server);
    const struct call *last = recording->count ? &recording->calls[recording->count - 1] : NULL;
    if (last && last->action == CALL_SELECT && last->watch_total == 0)
        harness_fail("Your server waits for nothing. select looks only at descriptors below its "
                     "first argument, which is %d, and your sets have none of those. Pass the "
                     "highest descriptor plus one, and put the listener in the set.",
                     (int)last->size);
    story_add("Several clients connect, and each has a few words echoed.");
    model_expect_structure(server, 2);
}

static void forgets_one(void)
{
    server_start(NULL);
    struct guest ann = guest_connect("Ann");
    struct guest bob = guest_connect("Bob");
    struct guest cat = guest_connect("Cat");
    guest_echo(cat, "from Cat");
    guest_half_close(bob);
    guest_expect_closed(bob);
    guest_echo(ann, "from Ann");
    guest_echo(guest_connect("Dan"), "from Dan");
    guest_echo(cat, "Cat again");
}

const struct check checks[] = {
    {"one thread serves every client, and waits in select", uses_select, "03.1"},
    {"a client can leave while the others stay", forgets_one, NULL},
    {0},
};

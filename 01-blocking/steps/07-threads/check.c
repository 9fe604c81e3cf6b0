/* The check of step 01.7. */
#include "learn/check/check.h"

static void serves_several(void)
{
    server_start(NULL);
    struct guest ann = guest_connect("Ann");
    struct guest bob = guest_connect("Bob");
    struct guest cat = guest_connect("Cat");
    guest_echo(cat, "from Cat");
    guest_echo(bob, "from Bob");
    guest_echo(ann, "from Ann");
}

static void has_threads(void)
{
    struct recorder *server = server_start(NULL);
    story_add("Several clients connect, and each has a few words echoed.");
    model_expect_structure(server, 1);
}

const struct check checks[] = {
    {"a silent client keeps nobody else waiting", serves_several, NULL},
    {"each client has a thread that sleeps in recv", has_threads, "02.1"},
    {0},
};

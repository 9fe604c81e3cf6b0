/* The check of step 04.1. */
#include "learn/check/check.h"

static void uses_epoll(void)
{
    struct recorder *server = server_start(NULL);
    story_add("Several clients connect, and each has a few words echoed.");
    model_expect_structure(server, 4);
}

static void waits_again(void)
{
    server_start(NULL);
    struct guest ann = guest_connect("Ann");
    guest_echo(ann, "hello");
    server_pause();
    server_resume();
    guest_echo(ann, "still there?");
}

const struct check checks[] = {
    {"your server waits in epoll_wait, level-triggered", uses_epoll, "05.1"},
    {"an interrupted wait does no harm", waits_again, NULL},
    {0},
};

/* The check of step 05.2. */
#include "learn/check/check.h"

#include <sys/epoll.h>

static void accepts_all(void)
{
    struct recorder *server = server_start(NULL);
    guest_echo(guest_connect("Ann"), "hello");
    if (!(calls_last(server, CALL_ACCEPT, DESCRIPTOR_LISTENER).interest & EPOLLET))
        marker_accuse("wrong-model", "Your server watches its listener without EPOLLET.");
    story_add("Several clients connect together, which raises one event.");
    provoke_burst(server, PROVOKE_ECHO);
}

static void uses_edges(void)
{
    struct recorder *server = server_start(NULL);
    story_add("Several clients connect, and each has a few words echoed.");
    model_expect_structure(server, 5);
}

const struct check checks[] = {
    {"the listener is edge-triggered, and every waiting client is accepted", accepts_all, NULL},
    {"one thread waits in edge-triggered epoll", uses_edges, "07.1"},
    {0},
};

/* The check of step 05.1. */
#include "learn/check/check.h"

#include <sys/epoll.h>

static void drains(void)
{
    struct recorder *server = server_start(NULL);
    guest_echo(guest_connect("Ann"), "hello");
    if (!(calls_last(server, CALL_READ, DESCRIPTOR_CONNECTION).interest & EPOLLET))
        marker_accuse("wrong-model",
                      "Your server read from a socket that it watches without EPOLLET.");
    story_add("A client sends 40,000 bytes, which all wait when your server first looks.");
    provoke_long_input(server, PROVOKE_ECHO);
}

const struct check checks[] = {
    {"clients are edge-triggered, and all of their input is read", drains, NULL},
    {0},
};

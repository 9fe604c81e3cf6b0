/* The check of step 01.1. */
#include "learn/check/check.h"

#include <string.h>

static void listens(void)
{
    server_start(NULL);
    story_add("A client connects to 127.0.0.1, port %u.", server_port());
    int fd = tcp_try_connect("127.0.0.1", server_port());
    if (fd < 0)
        harness_fail("Your program listens, but not there: %s. Does it take the port from argv[2], "
                     "and pass it through htons? Is bind given the whole address?",
                     strerror(-fd));
    story_add("Another tries 127.0.0.2, which is a different address of this machine.");
    if (tcp_try_connect("127.0.0.2", server_port()) >= 0)
        harness_fail("Your program listens on every address, so other machines could reach it. Set "
                     "sin_addr.s_addr to htonl(INADDR_LOOPBACK).");
}

const struct check checks[] = {
    {"your program listens on the port that it is given, at 127.0.0.1 only", listens, NULL},
    {0},
};

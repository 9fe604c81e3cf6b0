/* The check of step 01.5. */
#include "learn/check/check.h"

#include <signal.h>

static void stops(void)
{
    const int signals[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        server_start(NULL);
        guest_echo(guest_connect("Ann"), "hello");
        int status = server_stop(signals[i]);
        if (status == 128 + signals[i])
            harness_fail("The signal killed your server, so no handler was installed for it.");
        if (status != 0)
            harness_fail("Your server ended with status %d.", status);
    }
}

const struct check checks[] = {
    {"SIGINT and SIGTERM each end your server with status 0", stops, NULL},
    {0},
};

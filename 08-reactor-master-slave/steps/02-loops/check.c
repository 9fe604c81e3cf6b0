/* The check of step 08.2. */
#include "learn/check/check.h"

static void shares_out(void)
{
    struct recorder *server = server_start(WORDS("--threads", "3"));
    story_add("Several clients connect, and each has a few words echoed.");
    model_expect_structure(server, 8);
    size_t threads = calls_io_threads(server);
    if (threads != 3)
        harness_fail("%zu threads served clients, though --threads asked for 3.", threads);
}

const struct check checks[] = {
    {"clients are shared out among the loops, and each stays with its own", shares_out, NULL},
    {0},
};

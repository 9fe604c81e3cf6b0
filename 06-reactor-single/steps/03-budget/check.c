/* The check of step 06.3. */
#include "learn/check/check.h"

static void shares_turns(void)
{
    struct recorder *server =
        server_start(check_has_reached("08.2") ? WORDS("--threads", "1") : NULL);
    story_add("One client sends without a pause, and another says a word meanwhile.");
    model_expect_read_budget(server);
}

const struct check checks[] = {
    {"a client that never stops sending gets only its share of a turn", shares_turns, NULL},
    {0},
};

/* The check of step 07.4. */
#include "learn/check/check.h"

enum {
    CLIENTS = 20
};

static void is_bounded(void)
{
    struct recorder *server = server_start(
        WORDS("--threads", check_has_reached("08.2") ? "1" : "3", "--slow-ms", "60000"));
    story_add("Many clients each send a slow request.");
    model_expect_bounded_pool(server);
}

static void does_every_job(void)
{
    server_start(WORDS("--slow-ms", "10"));
    struct guest guests[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) {
        guests[i] = guest_connect(scratch_printf("Client %d", i + 1));
        guest_say(guests[i], scratch_printf("slow %d", i + 1));
    }
    for (int i = 0; i < CLIENTS; i++)
        guest_hear(guests[i], scratch_printf("slow %d", i + 1));
    server_await_asleep();
}

const struct check checks[] = {
    {"many slow requests start no more threads", is_bounded, NULL},
    {"a job that had to wait for a worker is done too", does_every_job, NULL},
    {0},
};

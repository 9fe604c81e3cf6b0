/* The check of step 08.3. */
#include "learn/check/check.h"

#include <signal.h>

enum {
    CLIENTS = 6
};

static void has_no_race(void)
{
    struct process *server = server_start_for_races(WORDS("--threads", "3", "--slow-ms", "1"));
    struct guest guests[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        guests[i] = guest_connect(scratch_printf("Client %d", i + 1));
    for (int i = 0; i < CLIENTS; i++)
        guest_echo(guests[i], "hello");
    story_add("It sends your server SIGUSR1.");
    process_signal(server, SIGUSR1);
    server_expect_log(scratch_printf("clients: %d\n", CLIENTS), 1);
    for (int i = 0; i < CLIENTS; i++) {
        guest_echo(guests[i], "slow");
        guest_half_close(guests[i]);
        guest_expect_closed(guests[i]);
    }
}

const struct check checks[] = {
    {"the loops share no data without a lock or an atomic", has_no_race, NULL},
    {0},
};

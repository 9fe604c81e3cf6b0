/* The check of step 01.6. */
#include "learn/check/check.h"

static void announces(void)
{
    server_start(WORDS("--mode", "echo"));
    story_add("It reads port %u in your server's output.", server_port());
    guest_echo(guest_connect("Ann"), "hello");
}

static void refuses_a_bad_flag(void)
{
    story_add("It starts `server --port 0 --colour`.");
    struct process *server =
        process_start(check_program("address"), WORDS("--port", "0", "--colour"), NULL);
    for (struct deadline deadline = deadline_start(); !process_has_ended(server);)
        deadline_pause(deadline, "your program to end, as options_parse would make it");
    if (server->status == 0)
        harness_fail("Your program ended with status 0, which tells the shell that all went well.");
}

const struct check checks[] = {
    {"your server says which port it listens on", announces, NULL},
    {"a bad flag ends your program", refuses_a_bad_flag, NULL},
    {0},
};

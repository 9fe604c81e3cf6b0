/* The check of step 01.3. */
#include "learn/check/check.h"

static void reports_a_busy_port(void)
{
    uint16_t port;
    tcp_listen(&port);
    story_add("It listens on port %u itself, so that your bind must fail.", port);
    struct process *server = server_launch(port)->process;
    for (struct deadline deadline = deadline_start(); !process_has_ended(server);)
        deadline_pause(deadline, "your program to end, since bind has failed");
    if (server->status == 0)
        harness_fail("Your program ended with status 0, which tells the shell that all went well.");
    if (process_count_log(server, "in use") == 0)
        harness_fail("Your program did not print errno's text, \"Address already in use\", as a "
                     "line on stderr.");
}

static void restarts(void)
{
    server_start(NULL);
    uint16_t port = server_port();
    guest_echo(guest_connect("Ann"), "hello");
    server_crash();
    server_start_on(port);
    guest_echo(guest_connect("Bob"), "hello again");
}

const struct check checks[] = {
    {"a port that is taken ends your program with a message", reports_a_busy_port, NULL},
    {"your server can start again at once on the same port", restarts, NULL},
    {0},
};

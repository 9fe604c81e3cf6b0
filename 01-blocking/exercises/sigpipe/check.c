/* The server outlives a client that leaves before its reply is written. */
#include "harness/harness.h"

#include <unistd.h>

int main(int argc, char **argv)
{
    struct process *server = process_start_server(argv[argc - 1], NULL, NULL);
    /* The first write to the closed socket brings back a reset, and the second finds it. */
    const size_t length = 40000;
    process_pause(server);
    int leaver = tcp_connect(server->port);
    tcp_send(leaver, random_bytes(1, length), length);
    close(leaver);
    process_resume(server);

    int stayer = tcp_connect(server->port);
    tcp_send_text(stayer, "hello");
    tcp_expect_text(stayer, "hello");
    usage_await_idle(server);
    process_stop(server);
    return 0;
}

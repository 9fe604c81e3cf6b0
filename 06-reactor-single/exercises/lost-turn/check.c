/* A message larger than one budget comes back whole, with no other traffic to help it. */
#include "harness/harness.h"

int main(int argc, char **argv)
{
    struct process *server = process_start_server(argv[argc - 1], NULL, NULL);
    int client = tcp_connect(server->port);
    usage_await_idle(server);

    /* While the server is stopped, all of this arrives and makes one event. */
    const size_t length = 80000;
    const uint8_t *message = random_bytes(1, length);
    process_pause(server);
    tcp_send(client, message, length);
    process_resume(server);
    tcp_expect(client, message, length);

    process_stop(server);
    return 0;
}

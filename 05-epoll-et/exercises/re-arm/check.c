/* A large message comes back whole, with at most two reads between waits. */
#include "harness/harness.h"

#include <string.h>

int main(int argc, char **argv)
{
    struct process *server = process_start_server(argv[argc - 1], WORDS("--trace"), NULL);
    int client = tcp_connect(server->port);
    usage_await_idle(server);

    /* While the server is stopped, all of this arrives and makes one event. */
    const size_t length = 60000;
    const uint8_t *message = random_bytes(1, length);
    process_pause(server);
    tcp_send(client, message, length);
    process_resume(server);
    tcp_expect(client, message, length);

    int reads = 0;
    for (char *line = strtok(process_log(server), "\n"); line != NULL; line = strtok(NULL, "\n")) {
        reads = strstr(line, " wait ") != NULL ? 0 : reads + (strstr(line, " read ") != NULL);
        if (reads > 2)
            harness_fail("a third read with no wait in between: %s", line);
    }
    process_stop(server);
    return 0;
}

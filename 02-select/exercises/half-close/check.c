/* A client that stops sending still gets what was queued for it. */
#include "harness/harness.h"

int main(int argc, char **argv)
{
    struct process *server = process_start_server(argv[argc - 1], WORDS("--mode", "mqtt"), NULL);
    /* The client publishes to itself, more than the kernel's buffers hold, and reads
     * nothing yet. */
    enum {
        MESSAGES = 100,
        LENGTH = 70000
    };
    struct device *client = device_on(tcp_connect_narrow(server->port));
    device_handshake(client, (struct wire_connect){.id = "client"});
    device_subscribe(client, "self", 0);
    const uint8_t *payload = random_bytes(1, LENGTH);
    for (int i = 0; i < MESSAGES; i++)
        device_send_publish(
            client, (struct wire_message){.topic = "self", .payload = payload, .length = LENGTH});
    tcp_half_close(client->fd);
    usage_await_idle(server);

    for (int i = 0; i < MESSAGES; i++)
        device_receive_message(client);
    tcp_expect_closed(client->fd);
    process_stop(server);
    return 0;
}

/* The server sleeps beside an idle client, and still finishes a reply that had to wait. */
#include "harness/harness.h"

int main(int argc, char **argv)
{
    struct process *server = process_start_server(argv[argc - 1], WORDS("--mode", "mqtt"), NULL);
    struct device *client = device_connect(server->port, "client");
    device_subscribe(client, "big", 0);
    usage_await_idle(server);

    struct wire_message big = {
        .topic = "big", .payload = random_bytes(1, 1000000), .length = 1000000};
    for (int i = 0; i < 7; i++)
        device_send_publish(client, big);
    usage_await_idle(server);
    for (int i = 0; i < 7; i++)
        device_receive_message(client);
    usage_await_idle(server);
    process_stop(server);
    return 0;
}

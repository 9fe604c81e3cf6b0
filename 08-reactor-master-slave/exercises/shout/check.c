/* Echo replies in capitals, though its handler is the lesson's own, and MQTT does not. */
#include "harness/harness.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONG_BYTES = 100000,
};

static void expect_the_same_echo_handler(void)
{
    const char *copy = getenv("NINESTEP_COPY");
    const char *path = scratch_printf("%s/echo_handler.c", copy ? copy : ".");
    const char *original = scratch_read_file("08-reactor-master-slave/echo_handler.c");
    if (strcmp(scratch_read_file(path), original) != 0)
        harness_fail("echo_handler.c has changed");
}

int main(int argc, char **argv)
{
    expect_the_same_echo_handler();
    struct process *server = process_start_server(argv[argc - 1], NULL, NULL);
    int client = tcp_connect(server->port);
    tcp_send_text(client, "Hello, 08");
    tcp_expect_text(client, "HELLO, 08");

    uint8_t *bytes = random_bytes(1, LONG_BYTES);
    tcp_send(client, bytes, LONG_BYTES);
    for (size_t i = 0; i < LONG_BYTES; i++)
        bytes[i] = (uint8_t)toupper(bytes[i]);
    tcp_expect(client, bytes, LONG_BYTES);
    process_stop(server);

    server = process_start_server(argv[argc - 1], WORDS("--mode", "mqtt"), NULL);
    struct device *lamp = device_connect(server->port, "lamp");
    device_subscribe(lamp, "hall", 0);
    device_publish(lamp, "hall", "quiet", 0);
    device_expect_message(lamp, "hall", "quiet");
    process_stop(server);
    return 0;
}

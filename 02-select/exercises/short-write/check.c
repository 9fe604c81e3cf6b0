/* Messages too large for one send() arrive whole. */
#include "harness/harness.h"

int main(int argc, char **argv)
{
    struct process *server = process_start_server(argv[argc - 1], WORDS("--mode", "mqtt"), NULL);
    struct device *reader = device_connect(server->port, "reader");
    device_subscribe(reader, "firmware", 0);
    struct wire_message image = {
        .topic = "firmware", .payload = random_bytes(1, 900000), .length = 900000};
    struct wire stream = {0};
    for (int i = 0; i < 8; i++)
        wire_put_publish(&stream, image);

    struct device *writer = device_connect(server->port, "writer");
    tcp_send(writer->fd, stream.bytes, stream.length);
    device_ping(writer);
    tcp_expect(reader->fd, stream.bytes, stream.length);
    process_stop(server);
    return 0;
}

/* A client that does not read is made to wait, costs little memory, and loses nothing. */
#include "harness/harness.h"

enum {
    CHUNK_BYTES = 64 * 1024,
    MOST_SENT_BYTES = 256 * 1024 * 1024, /* far more than the kernel's buffers hold */
    MOST_GROWTH_KIB = 16 * 1024,
};

/* Sends the chunk over and over until the server takes no more. Returns how many bytes went. */
static size_t flood(struct process *server, int client, const uint8_t *chunk)
{
    long before = usage_status(server, "VmRSS");
    for (size_t total = 0; total < MOST_SENT_BYTES;) {
        size_t offset = total % CHUNK_BYTES;
        size_t sent = tcp_send_some(client, chunk + offset, CHUNK_BYTES - offset);
        if (sent == 0) {
            usage_await_idle(server);
            sent = tcp_send_some(client, chunk + offset, CHUNK_BYTES - offset);
        }
        if (usage_status(server, "VmRSS") - before > MOST_GROWTH_KIB)
            harness_fail("the server has grown by 16 MiB, for one client that does not read");
        if (sent == 0)
            return total;
        total += sent;
    }
    harness_fail("the server never stops reading, and so must be dropping its replies");
}

int main(int argc, char **argv)
{
    struct process *server = process_start_server(argv[argc - 1], NULL, NULL);
    int client = tcp_connect(server->port);
    const uint8_t *chunk = random_bytes(1, CHUNK_BYTES);
    size_t left = flood(server, client, chunk);
    for (; left > CHUNK_BYTES; left -= CHUNK_BYTES)
        tcp_expect(client, chunk, CHUNK_BYTES);
    tcp_expect(client, chunk, left);
    process_stop(server);
    return 0;
}

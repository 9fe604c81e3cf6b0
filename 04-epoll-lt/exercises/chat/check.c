/* Everyone but the speaker hears, and a member that never reads holds nobody up. */
#include "harness/harness.h"

int main(int argc, char **argv)
{
    struct process *server = process_start_server(argv[argc - 1], NULL, NULL);
    int alice = tcp_connect(server->port);
    int bob = tcp_connect(server->port);
    int carol = tcp_connect(server->port);
    usage_await_idle(server);
    tcp_send_text(alice, "hi");
    tcp_expect_text(bob, "hi");
    tcp_send_text(bob, "hello");
    tcp_expect_text(alice, "hello");
    tcp_expect_text(carol, "hihello");

    /* Carol stops reading. */
    const size_t length = 32768;
    const uint8_t *speech = random_bytes(1, length);
    for (int i = 0; i < 1024; i++) {
        tcp_send(alice, speech, length);
        tcp_expect(bob, speech, length);
    }
    process_await_log(server, "backlog");
    process_stop(server);
    return 0;
}

/* A server that was stopped for a while must not blame its clients for the silence. */
#include "harness/harness.h"

#include <criterion/criterion.h>

enum {
    STAGES = 9,
    KEEP_ALIVE_SECONDS = 2,
    PAST_THE_KEEP_ALIVE_MS = KEEP_ALIVE_SECONDS * 1500 + 200,
};

static struct device *connect_briefly(const struct process *server, const char *id)
{
    return device_connect_with(server->port,
                               (struct wire_connect){.id = id, .keep_alive = KEEP_ALIVE_SECONDS});
}

/* All nine are stopped together, so that the test waits only once. */
Test(pause, a_client_whose_ping_is_waiting_is_kept_and_a_silent_one_is_closed)
{
    struct process *servers[STAGES];
    struct device *pinging[STAGES];
    struct device *silent[STAGES];
    for (int i = 0; i < STAGES; i++) {
        servers[i] = stage_start(i + 1, WORDS("--mode", "mqtt"));
        silent[i] = connect_briefly(servers[i], "silent");
        pinging[i] = connect_briefly(servers[i], "pinging");
        process_pause(servers[i]);
        device_send_hex(pinging[i], "c0 00");
    }
    deadline_sleep_ms(PAST_THE_KEEP_ALIVE_MS);
    for (int i = 0; i < STAGES; i++) {
        process_resume(servers[i]);
        device_expect_hex(pinging[i], "d0 00");
        device_ping(pinging[i]);
        tcp_expect_closed(silent[i]->fd);
        process_stop(servers[i]);
    }
}

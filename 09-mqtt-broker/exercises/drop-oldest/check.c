/* An offline client's full queue keeps what was in flight, or else the newest messages. */
#include "harness/harness.h"
#include "harness/peer.h"

#include <stdlib.h>

enum {
    READINGS = 100, /* several times what the queue holds */
};

static struct peer *resume(const struct process *broker, const char *id)
{
    return peer_connect(broker->port, (struct wire_connect){
                                          .id = id,
                                          .keep_session = true,
                                          .properties = notation_properties("session-expiry=60")});
}

int main(int argc, char **argv)
{
    struct process *broker =
        process_start_server(argv[argc - 1], WORDS("--max-queue-bytes", "2K"), NULL);
    struct peer *sensor = peer_connect(broker->port, (struct wire_connect){.id = "sensor"});
    struct peer *panel = resume(broker, "panel");
    struct peer *logger = resume(broker, "logger");
    peer_subscribe(panel, "hall", 1);
    peer_subscribe(logger, "hall", 1);
    peer_hang_up(panel);
    process_await_log(broker, "\"panel\": connection lost");
    peer_publish(sensor, "hall", "0", 1);
    peer_expect(logger, "hall", "0");
    peer_hang_up(logger);
    process_await_log(broker, "\"logger\": connection lost");
    for (int i = 1; i <= READINGS; i++)
        peer_publish(sensor, "hall", scratch_printf("%d", i), 1);

    peer_expect(resume(broker, "logger"), "hall", "0"); /* it was in flight, so it has stayed */
    panel = resume(broker, "panel");
    const long oldest = strtol((const char *)peer_receive(panel)->payload, NULL, 10);
    if (oldest < READINGS / 2)
        harness_fail("the panel's first message is number %ld of %d, so the oldest were kept",
                     oldest, READINGS);
    for (long i = oldest + 1; i <= READINGS; i++)
        peer_expect(panel, "hall", scratch_printf("%ld", i));
    process_await_log_count(broker, "messages dropped so far", 2);
    process_stop(broker);
    return 0;
}

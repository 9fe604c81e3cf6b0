/* A payload past --max-payload-size is refused, and reaches nobody by any road. */
#include "harness/harness.h"
#include "harness/peer.h"

enum {
    QUOTA_EXCEEDED = 0x97,
};

static void expect_refusal(struct peer *sensor, const char *topic, bool retain)
{
    const struct wire_message message = {
        .topic = topic, .payload = "123456", .qos = 1, .retain = retain};
    if (peer_try_publish(sensor, message) != QUOTA_EXCEEDED)
        harness_fail("6 bytes to %s must get the reason 0x97, since the limit is 5", topic);
}

int main(int argc, char **argv)
{
    struct process *broker =
        process_start_server(argv[argc - 1], WORDS("--max-payload-size", "5"), NULL);
    struct peer *sensor = peer_connect(broker->port, (struct wire_connect){.id = "sensor"});
    struct peer *panel = peer_connect(broker->port, (struct wire_connect){.id = "panel"});
    peer_subscribe(panel, "hall/temperature", 1);
    expect_refusal(sensor, "hall/temperature", true);
    expect_refusal(sensor, "$delayed/0/hall/temperature", false);

    peer_subscribe(panel, "hall/+", 1); /* a retained message would come now */
    peer_publish(sensor, "hall/temperature", "12345", 1);
    peer_expect(panel, "hall/temperature", "12345");
    process_stop(broker);
    return 0;
}

/* The check of step 09.14. */
#include "learn/check/check.h"

enum {
    CLIENTS = 10,
    MESSAGES = 10,
    MOST_SYNCS = 4
};

static void shares_a_sync(void)
{
    struct recorder *server =
        server_start(WORDS("--mode", "mqtt", "--threads", "1", "--data-dir", scratch_folder()));
    struct wire publishes = {0}, acks = {0};
    for (int i = 1; i <= MESSAGES; i++) {
        uint16_t id = (uint16_t)i;
        wire_put_publish(&publishes, MESSAGE("a", "on", .qos = 1, .id = id));
        wire_put_ack(&acks, WIRE_PUBACK, id);
    }
    struct guest guests[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        guests[i] = mqtt_join(scratch_printf("button-%d", i + 1));
    server_pause();
    size_t before = calls_count(server, CALL_SYNC, DESCRIPTOR_FILE);
    for (int i = 0; i < CLIENTS; i++)
        guest_send_wire(guests[i], "10 PUBLISHes at QoS 1", &publishes);
    server_resume();
    for (int i = 0; i < CLIENTS; i++)
        guest_expect_wire(guests[i], "10 PUBACKs", &acks, NULL);
    size_t syncs = calls_count(server, CALL_SYNC, DESCRIPTOR_FILE) - before;
    if (calls_last(server, CALL_WRITE, DESCRIPTOR_FILE).writes_through)
        harness_fail(
            "Your log is opened with O_SYNC or O_DSYNC, so every write waits for the disk.");
    if (syncs > MOST_SYNCS)
        harness_fail(
            "Your server synced %zu times for 100 messages that one turn had found, where once "
            "would do. Does it sync, or send, before it has read from all ten clients?",
            syncs);
}

static void rests(void)
{
    struct recorder *server = server_start_broker(scratch_folder());
    struct guest button = mqtt_join("button");
    mqtt_publish(button, MESSAGE("a", "on", .qos = 1));
    server_await_asleep();
    size_t before = calls_count(server, CALL_SYNC, DESCRIPTOR_FILE);
    mqtt_ping(button);
    if (calls_count(server, CALL_SYNC, DESCRIPTOR_FILE) > before)
        harness_fail(
            "Your server synced the log for a PINGRESP, though nothing had been appended.");
}

const struct check checks[] = {
    {"all the messages of one turn share a sync", shares_a_sync, NULL},
    {"the log is not synced while nothing is new in it", rests, NULL},
    {0},
};

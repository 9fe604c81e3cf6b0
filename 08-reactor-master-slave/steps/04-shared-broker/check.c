/* The check of step 08.4. */
#include "learn/check/check.h"

enum {
    CLIENTS = 3,
    ROUNDS = 3
};

/* Each client in turn publishes to all of them, and then they leave. */
static void chat(void)
{
    struct guest guests[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        guests[i] = mqtt_join(scratch_printf("lamp-%d", i + 1));
    for (int i = 0; i < CLIENTS; i++)
        mqtt_subscribe(guests[i], "all", 0);
    for (int round = 0; round < ROUNDS * CLIENTS; round++) {
        mqtt_publish(guests[round % CLIENTS], MESSAGE("all", "on"));
        for (int i = 0; i < CLIENTS; i++)
            mqtt_expect(guests[i], MESSAGE("all", "on"));
    }
    for (int i = 0; i < CLIENTS; i++)
        mqtt_disconnect(guests[i]);
}

static void crosses(void)
{
    struct recorder *server = server_start(WORDS("--mode", "mqtt", "--threads", "3"));
    chat();
    size_t threads = calls_io_threads(server);
    if (threads != 3)
        harness_fail("With --threads 3, three loops should serve MQTT clients, but %zu did. Does "
                     "main start options.threads loops in MQTT mode too?",
                     threads);
    calls_expect_one_owner(server);
}

static void has_no_race(void)
{
    server_start_for_races(WORDS("--mode", "mqtt", "--threads", "3"));
    chat();
    chat();
}

const struct check checks[] = {
    {"messages cross between loops, and only a client's own loop writes to it", crosses, NULL},
    {"the loops share the broker without a data race", has_no_race, NULL},
    {0},
};

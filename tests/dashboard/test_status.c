/* The figures in /api/status and /metrics are what the clients did. */
#include "viewer.h"

#include <unistd.h>

Test(status, json_and_metrics_count_what_was_done)
{
    viewer_start(WORDS("--sys-interval", "0"));
    struct device *lamp = device_connect(broker->port, "lamp");
    struct device *sensor = device_connect(broker->port, "sensor");
    device_subscribe(lamp, "hall/#", 1);
    for (int i = 0; i < 3; i++) {
        device_publish(sensor, "hall/lamp", "on", 1);
        device_expect_message(lamp, "hall/lamp", "on");
    }
    device_publish(sensor, "$delayed/3600/hall/lamp", "off", 1);
    device_publish_message(
        sensor, (struct wire_message){.topic = "kept", .payload = "x", .qos = 1, .retain = true});
    device_ping(lamp);

    const char *status = viewer_get("/api/status");
    const char *metrics = viewer_get("/metrics");
    const struct {
        const char *name, *suffix;
        int value;
    } figures[] = {
        {"clients_online", "", 2},      {"sessions", "", 2},
        {"subscriptions", "", 1},       {"queued_messages", "", 3},
        {"retained_messages", "", 1},   {"delayed_messages", "", 1},
        {"connects", "_total", 2},      {"messages_received", "_total", 5},
        {"messages_sent", "_total", 3}, {"payload_sent_bytes", "_total", 6},
    };
    for (size_t i = 0; i < sizeof figures / sizeof figures[0]; i++) {
        cr_assert_eq(json_number(status, figures[i].name), figures[i].value, "%s", figures[i].name);
        after(metrics, scratch_printf("\nninemq_%s%s %d\n", figures[i].name, figures[i].suffix,
                                      figures[i].value));
    }
    after(status, "\"store\":null");
    after(status, "\"bridge\":null");
    cr_assert_null(strstr(metrics, "lamp"));
    process_stop(broker);
}

Test(status, each_loop_shows_its_own_connections_and_its_waiting)
{
    viewer_start(NULL);
    for (int i = 0; i < 40; i++)
        device_connect(broker->port, scratch_printf("device-%d", i));
    const char *homes = json_strings(viewer_get("/api/clients"), "loop");
    const char *status = viewer_await("/api/status", "{\"connections\":40,\"received\"");
    cr_assert_str_eq(json_strings(status, "name"),
                     "boss worker-1 worker-2 worker-3 worker-4 http ");
    cr_assert_eq(json_number(json_loop(status, "boss"), "connections"), 0);
    for (int number = 1; number <= 4; number++) {
        const char *name = scratch_printf("worker-%d", number);
        int clients = 0;
        for (const char *rest = homes; strstr(rest, name) != NULL; rest = after(rest, name))
            clients++;
        const char *loop = json_loop(status, name);
        cr_assert_eq(json_number(loop, "connections"), clients);
        cr_assert_gt(json_number(loop, "waiting_seconds"), 0);
        cr_assert_gt(json_number(loop, "longest_turn_seconds"), 0);
        after(viewer_get("/metrics"),
              scratch_printf("\nninemq_loop_connections{loop=\"%s\"} %d\n", name, clients));
    }
    /* A quiet second's longest turn is none, whatever came before it. */
    viewer_await("/api/status", "\"longest_turn_seconds\":0.000000}]}");
    process_stop(broker);
}

Test(status, the_history_has_a_burst_and_then_the_quiet)
{
    viewer_start(NULL);
    struct device *sensor = device_connect(broker->port, "sensor");
    for (int i = 0; i < 100; i++)
        device_publish(sensor, "t", "x", 0);
    device_ping(sensor);
    for (struct deadline deadline = deadline_start();; deadline_sleep_ms(100)) {
        double sum = 0;
        double latest = 0;
        for (const char *rest = viewer_get("/api/status"); strstr(rest, "\"received\":") != NULL;
             rest = after(rest, "\"received\":")) {
            latest = json_number(rest, "received");
            sum += latest;
        }
        cr_assert_leq(sum, 101); /* samples are a second apart, or more */
        if (sum > 0 && latest == 0)
            break;
        deadline_pause(deadline, "the burst to pass");
    }
    process_stop(broker);
}

Test(status, the_store_shows_its_syncs)
{
    viewer_start(WORDS("--data-dir", scratch_folder()));
    const char *before = after(viewer_get("/api/status"), "\"store\":");
    device_connect_with(broker->port, (struct wire_connect){.id = "lamp", .keep_session = true});
    for (struct deadline deadline = deadline_start();; deadline_pause(deadline, "a sync")) {
        const char *store = after(viewer_get("/api/status"), "\"store\":");
        if (json_number(store, "disk_bytes") > json_number(before, "disk_bytes") &&
            json_number(store, "syncs") > json_number(before, "syncs") &&
            json_number(store, "pending_bytes") == 0)
            break;
    }
    after(viewer_get("/metrics"), "\nninemq_store_records_total ");
    after(viewer_get("/api/clients"), "\"stored\":true");
    process_stop(broker);
}

static struct device *accept_bridge(int listener)
{
    struct device *bridge = device_on(tcp_accept(listener));
    device_expect(bridge, WIRE_CONNECT);
    device_send_hex(bridge, "20 05 00 00 02 29 00");
    return bridge;
}

Test(status, the_bridge_shows_its_state_and_its_dead_letters)
{
    uint16_t port;
    const int listener = tcp_listen(&port);
    const char *address = scratch_printf("127.0.0.1:%u", port);
    viewer_start(WORDS("--bridge-address", address, "--bridge-client-id", "edge", "--bridge-up",
                       "up", "--bridge-reject-seconds", "0"));
    after(viewer_get("/api/status"), "\"bridge\":{\"connected\":0,");
    struct device *bridge = accept_bridge(listener);
    after(viewer_await("/api/status", scratch_printf("\"address\":\"%s\"", address)),
          "\"messages_set_aside\":0");

    device_publish(device_connect(broker->port, "sensor"), "up/a.b", "poison", 1);
    for (struct deadline deadline = deadline_start();
         strstr(viewer_get("/metrics"), "\nninemq_bridge_messages_set_aside_total 1\n") == NULL;
         deadline_pause(deadline, "the dead letter")) {
        if (tcp_readable_within(bridge->fd, 50)) {
            close(bridge->fd);
            bridge = accept_bridge(listener);
        }
    }
    after(viewer_get("/api/status"), "\"messages_set_aside\":1");
    viewer_await("/api/queues?q=rejected", "\"waiting\":1,");
    process_stop(broker);
}

/* How the bridge finds the remote broker, which version it speaks, and what it says about that. */
#include "remote.h"

#include "harness/peer.h"
#include "harness/shim.h"
#include "preload/name_shim.h"

#include <string.h>
#include <unistd.h>

#define STATE "$SYS/broker/connection/edge/state"

Test(connection, asks_for_version_5_and_then_for_3_1_1_with_a_lasting_session)
{
    const struct remote remote = remote_listen();
    struct process *broker =
        start_bridge(remote, WORDS("--bridge-user", "ann", "--bridge-password", "pw"));
    struct device *bridge = device_on(tcp_accept(remote.listener));
    device_expect_hex(bridge, "10 22 00 04 'MQTT' 05 c0 00 1e 08 11 ff ff ff ff 21 ff ff "
                              "00 04 'edge' 00 03 'ann' 00 02 'pw'");
    device_send_hex(bridge, "20 02 00 01");
    bridge = device_on(tcp_accept(remote.listener));
    device_expect_hex(bridge, "10 19 00 04 'MQTT' 04 c0 00 1e 00 04 'edge' 00 03 'ann' 00 02 'pw'");
    device_send_hex(bridge, "20 02 00 04");
    process_await_log(broker, "it refused --bridge-user or --bridge-password");
    cr_assert_eq(accept_connect(remote)->peer->level, WIRE_MQTT_5);
    process_stop(broker);
}

Test(connection, a_silent_hang_up_means_an_old_server_unless_it_has_spoken_version_5)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, NULL);
    close(accept_connect(remote)->fd);
    struct device *bridge = accept_bridge(remote);
    process_await_log(broker, "in MQTT 3.1.1");
    close(bridge->fd);
    bridge = accept_bridge(remote);
    process_await_log(broker, "in MQTT 5");
    close(bridge->fd);
    close(accept_connect(remote)->fd);
    cr_assert_eq(accept_connect(remote)->peer->level, WIRE_MQTT_5);
    process_stop(broker);
}

Test(connection, logs_what_a_version_5_server_says_is_wrong)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, NULL);
    device_send_hex(accept_connect(remote), "20 03 00 85 00");
    process_await_log(broker, "it refused --bridge-client-id");
    greet(remote, (struct greeting){.properties = "24 00"});
    process_await_log(broker, "it takes only QoS 0");
    struct device *bridge = greet(remote, (struct greeting){0});
    device_expect(bridge, WIRE_SUBSCRIBE);
    device_send_hex(bridge, "90 04 80 00 00 87");
    process_await_log(broker, "refused a --bridge-down filter: it does not authorise");
    device_send_hex(bridge, "e0 01 8e");
    process_await_log(broker, "the same --bridge-client-id");
    process_stop(broker);
}

Test(connection, keeps_to_the_limits_in_the_connack)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, NULL);
    /* One message in flight, a keep-alive of 3 s, and no retained messages. */
    struct device *bridge =
        greet(remote, (struct greeting){.properties = "21 00 01 13 00 03 25 00"});
    grant(bridge);
    struct device *sensor = device_connect(broker->port, "sensor");
    device_publish_message(sensor, retained("up/t", "first"));
    device_publish(sensor, "up/t", "second", 1);
    const struct wire_message first = device_expect_message(bridge, "up/t", "first");
    cr_assert_not(first.retain);
    fake_clock_advance(1001);
    device_expect(bridge, WIRE_PINGREQ);
    device_acknowledge(bridge, first);
    take(bridge, "up/t", "second");
    process_stop(broker);
}

Test(connection, its_state_is_retained_under_sys)
{
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, NULL);
    struct device *watcher = device_connect(broker->port, "watcher");
    device_subscribe(watcher, STATE, 0);
    cr_assert(device_expect_message(watcher, STATE, "0").retain);
    struct device *bridge = accept_bridge(remote);
    device_expect_message(watcher, STATE, "1");
    expect_retained(broker, STATE, "1");
    close(bridge->fd);
    device_expect_message(watcher, STATE, "0");
    process_stop(broker);
}

/* Starts a bridge to "remote.test", whose lookups the test answers through *names. */
static struct process *start_by_name(struct remote remote, struct name_shim **names)
{
    struct shim shim = shim_open("build/name_shim.so", NAME_SHIM_VARIABLE, sizeof **names);
    *names = shim.memory;
    remote.address = scratch_printf("remote.test%s", strchr(remote.address, ':'));
    shim_enable(&shim);
    struct process *broker = start_bridge(remote, WORDS("--threads", "1"));
    shim_disable(&shim);
    for (struct deadline deadline = deadline_start(); (*names)->lookups == 0;)
        deadline_pause(deadline, "the lookup to begin");
    return broker;
}

Test(connection, a_slow_lookup_stalls_no_client_and_every_address_of_the_name_is_tried)
{
    const struct remote remote = remote_listen();
    struct name_shim *names;
    struct process *broker = start_by_name(remote, &names);
    device_publish(device_connect(broker->port, "sensor"), "up/t", "21", 1);
    names->answer = NAME_UNKNOWN;
    process_await_log(broker, "no connection to remote.test:");
    names->answer = NAME_HAS_TWO_ADDRESSES;
    take(accept_bridge(remote), "up/t", "21");
    cr_assert_eq(process_count_log(broker, "refused"), 0);
    process_stop(broker);
}

Test(connection, a_lookup_that_never_ends_does_not_hold_up_a_shutdown)
{
    struct name_shim *names;
    process_stop(start_by_name(remote_listen(), &names));
}

/* Another broker bridges to ours, in the way that mosquitto does. */
#include "remote.h"

#include <unistd.h>

#define STATE "$SYS/broker/connection/site/state"

enum {
    BRIDGE_BIT = 0x80,
    NO_LOCAL_AND_RETAIN_AS_PUBLISHED = 0x0c,
};

/* Connects with the will that says "this bridge is down", and then says that it is up. */
static struct device *connect_bridge(const struct process *broker, enum wire_level level,
                                     const char *user)
{
    const struct wire_connect connect = {
        .id = "site", .level = level, .user = user, .will = retained(STATE, "0")};
    struct device *bridge = device_on(tcp_connect(broker->port));
    if (level == WIRE_MQTT_5) {
        cr_assert_eq(device_handshake(bridge, connect), 0);
    } else {
        struct wire wire = {0};
        wire_put_connect(&wire, connect);
        wire.bytes[4 + wire.bytes[3]] |= BRIDGE_BIT; /* the level follows the protocol's name */
        device_send(bridge, &wire);
        device_expect_hex(bridge, "20 02 00 00");
    }
    device_publish_message(bridge, retained(STATE, "1"));
    return bridge;
}

Test(incoming, a_bridge_of_any_version_gets_no_echo_keeps_retain_and_reports_its_state)
{
    for (enum wire_level level = WIRE_MQTT_31; level <= WIRE_MQTT_5; level++) {
        struct process *broker = stage_start(9, WORDS("--data-dir", scratch_folder()));
        struct device *watcher = device_connect(broker->port, "watcher");
        device_subscribe(watcher, STATE, 0);
        struct device *bridge = connect_bridge(broker, level, NULL);
        device_expect_message(watcher, STATE, "1");
        expect_retained(broker, STATE, "1");

        device_subscribe(bridge, "home/#",
                         level == WIRE_MQTT_5 ? NO_LOCAL_AND_RETAIN_AS_PUBLISHED : 0);
        device_publish(bridge, "home/own", "must not come back", 1);
        device_publish_message(watcher, retained("home/lamp", "on"));
        cr_assert(device_expect_message(bridge, "home/lamp", "on").retain);

        close(bridge->fd);
        device_expect_message(watcher, STATE, "0");
        expect_retained(broker, STATE, "0");
        process_stop(broker);
    }
}

Test(incoming, the_acl_decides_who_may_write_a_state)
{
    const char *acl = scratch_file("topic read $SYS/#\n"
                                   "user granted\ntopic write " STATE "\n"
                                   "user other\ntopic #\n");
    struct process *broker = stage_start(9, WORDS("--acl-file", acl));
    struct device *watcher = device_connect(broker->port, "watcher");
    device_subscribe(watcher, "$SYS/broker/connection/#", 0);
    device_subscribe(watcher, "$SYS/clients/offline", 0);
    close(connect_bridge(broker, WIRE_MQTT_311, "other")->fd);
    cr_assert_str_eq(device_receive_message(watcher).topic, "$SYS/clients/offline");
    device_unsubscribe(watcher, "$SYS/clients/offline");

    connect_bridge(broker, WIRE_MQTT_311, "granted");
    device_expect_message(watcher, STATE, "1");
    process_stop(broker);
}

Test(incoming, a_state_counts_against_the_retained_limit_and_the_rest_of_sys_stays_closed)
{
    struct process *broker = stage_start(9, WORDS("--max-retained-bytes", "1K"));
    struct device *bridge = connect_bridge(broker, WIRE_MQTT_5, NULL);
    device_send_publish(bridge, (struct wire_message){STATE, scratch_printf("%02000d", 0), .qos = 1,
                                                      .retain = true, .id = 7});
    device_expect_hex(bridge, "40 03 00 07 97");
    for (const char *const *topic = WORDS(STATE "/x", "$SYS/broker/connection/a/b/state"); *topic;
         topic++) {
        device_send_publish(bridge, (struct wire_message){*topic, "1", .qos = 1, .id = 7});
        device_expect_hex(bridge, "40 03 00 07 87");
    }
    process_stop(broker);
}

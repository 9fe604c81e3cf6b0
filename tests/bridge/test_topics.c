/* Which topics cross the bridge, under which names, and with which properties. */
#include "remote.h"

#include <string.h>

Test(topics, what_matches_a_down_filter_never_goes_up)
{
    const struct remote remote = remote_listen();
    struct process *broker =
        start_bare_bridge(remote, WORDS("--bridge-up", "z2m/#", "--bridge-down", "z2m/+/set"));
    struct device *bridge = greet(remote, (struct greeting){0});
    const struct subscription down = grant(bridge);
    cr_assert_str_eq(down.filter, "z2m/+/set");
    cr_assert_eq(down.options, 0x0d, "QoS 1, No Local and Retain As Published");
    struct device *device = device_connect(broker->port, "device");
    device_subscribe(device, "z2m/lamp/set", 1);
    device_publish(bridge, "z2m/lamp/set", "from the remote broker", 1);
    take(device, "z2m/lamp/set", "from the remote broker");
    for (int i = 0; i < 100; i++)
        device_publish(device, "z2m/fan/set", "from a local client", 1);
    device_publish(device, "z2m/lamp", "on", 1);
    take(bridge, "z2m/lamp", "on");
    process_stop(broker);
}

Test(topics, the_topic_prefix_exists_only_on_the_remote_broker)
{
    const struct remote remote = remote_listen();
    struct process *broker =
        start_bare_bridge(remote, WORDS("--bridge-up", "+/temperature", "--bridge-down", "down",
                                        "--bridge-topic-prefix", "site/1"));
    struct device *bridge = greet(remote, (struct greeting){0});
    cr_assert_str_eq(grant(bridge).filter, "site/1/down/#");
    struct device *device = device_connect(broker->port, "device");
    device_subscribe(device, "down/#", 1);
    device_publish(device, "hall/humidity", "40", 1);
    device_publish(device, "hall/temperature", "21", 1);
    take(bridge, "site/1/hall/temperature", "21");
    for (const char *const *other = WORDS("down/x", "site/10/down/x", "site/1/"); *other; other++)
        device_publish(bridge, *other, "not ours", 1);
    device_publish(bridge, "site/1/down/x", "ours", 1);
    take(device, "down/x", "ours");
    process_stop(broker);
}

Test(topics, properties_and_the_time_left_cross_in_both_directions)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    const struct remote remote = remote_listen();
    struct process *broker = start_bridge(remote, NULL);
    struct device *bridge = accept_connect(remote);
    struct device *device = connect_v5(broker, "device");
    device_subscribe(device, "down/#", 1);
    device_publish_message(device,
                           (struct wire_message){"up/t", "expires first", .qos = 1,
                                                 .properties = properties_of("02 00 00 00 01")});
    const struct wire *sent = properties_of("03 00 04 'json' 02 00 00 00 3c");
    device_publish_message(device,
                           (struct wire_message){"up/t", "21", .qos = 1, .properties = sent});
    fake_clock_advance(2000);
    const struct wire *up = take(welcome(bridge), "up/t", "21").properties;
    const struct wire *aged = properties_of("03 00 04 'json' 02 00 00 00 3a");
    cr_assert_str_eq(wire_show(up->bytes, up->length), wire_show(aged->bytes, aged->length));

    device_publish_message(
        bridge, (struct wire_message){"down/x", "on", .qos = 1,
                                      .properties = properties_of("0b 05 03 00 04 'json' 0b 06 "
                                                                  "02 00 00 00 3c")});
    const struct wire *down = take(device, "down/x", "on").properties;
    cr_assert_str_eq(wire_show(down->bytes, down->length), wire_show(sent->bytes, sent->length));
    process_stop(broker);
}

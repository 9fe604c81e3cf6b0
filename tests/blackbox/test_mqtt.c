/* The MQTT that all nine speak. */
#include "subject.h"

#include <string.h>

Test(mqtt, versions_3_1_and_3_1_1_connect_with_credentials_and_a_will)
{
    struct process *server = subject_start_mqtt();
    for (enum wire_level level = WIRE_MQTT_31; level <= WIRE_MQTT_311; level++) {
        const struct wire_connect connect = {.id = "lamp",
                                             .level = level,
                                             .user = "ann",
                                             .password = "pw",
                                             .will = {.topic = "w", .payload = "x"}};
        struct device *device = device_connect_with(server->port, connect);
        device_ping(device);
        device_disconnect(device);
    }
    subject_stop(server);
}

Test(mqtt, version_3_1_may_set_unused_bits_and_leave_out_announced_credentials)
{
    static const char *const connects[] = {
        "12 0f 00 06 'MQIsdp' 03 02 00 3c 00 01 'd'",           /* QoS 1 in the fixed header */
        "10 0f 00 06 'MQIsdp' 03 03 00 3c 00 01 'd'",           /* the reserved flag */
        "10 0f 00 06 'MQIsdp' 03 2a 00 3c 00 01 'd'",           /* a will's flags, but no will */
        "10 0f 00 06 'MQIsdp' 03 c2 00 3c 00 01 'd'",           /* no user name or password */
        "10 12 00 06 'MQIsdp' 03 c2 00 3c 00 01 'd' 00 01 'u'", /* no password */
    };
    struct process *server = subject_start_mqtt();
    for (size_t i = 0; i < sizeof connects / sizeof connects[0]; i++) {
        struct device *device = device_on(tcp_connect(server->port));
        device_send_hex(device, connects[i]);
        device_expect_hex(device, "20 02 00 00");
        device_ping(device);
        device_disconnect(device);
    }
    subject_stop(server);
}

Test(mqtt, version_5_is_sent_on_to_stage_09)
{
    subject_must_be(1, 8);
    struct process *server = subject_start_mqtt();
    struct device *device = device_on(tcp_connect(server->port));
    device_send_hex(device, "10 0e 00 04 'MQTT' 05 02 00 00 00 00 01 'a'");
    device_expect_hex(device, "20 02 00 01");
    tcp_expect_closed(device->fd);
    process_await_log(server, "09");
    subject_stop(server);
}

Test(mqtt, an_empty_client_id_needs_a_clean_session)
{
    struct process *server = subject_start_mqtt();
    struct device *first = device_connect(server->port, "");
    device_ping(device_connect(server->port, ""));
    device_ping(first);
    struct device *lasting = device_on(tcp_connect(server->port));
    const uint8_t code = device_handshake(lasting, (struct wire_connect){.keep_session = true});
    expect(code == 2,
           "we connected with an empty id and Clean Session 0, and expected CONNACK code 2 "
           "[MQTT-3.1.3-8], but got %u",
           code);
    subject_stop(server);
}

Test(mqtt, filters_match_as_the_specification_says)
{
    static const char *const topics[] = {"a", "a/", "a/b", "a/b/c", "/a", "b", "$x/b"};
    static const struct {
        const char *filter;
        const char *gets; /* a mark for each topic */
    } cases[] = {
        {"a/b", "..x...."}, {"a/+", ".xx...."}, {"a/#", "xxxx..."},   {"+", "x....x."},
        {"+/+", ".xx.x.."}, {"#", "xxxxxx."},   {"+/b/#", "..xx..."}, {"$x/#", "......x"},
    };
    struct process *server = subject_start_mqtt();
    provoke_split_packets(subject_recorder());
    struct device *publisher = device_connect(server->port, "publisher");
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        struct device *subscriber = mqtt_subscriber(server, cases[i].filter);
        device_subscribe(subscriber, "$end", 0);
        for (size_t t = 0; t < sizeof topics / sizeof topics[0]; t++)
            device_publish(publisher, topics[t], cases[i].filter, 0);
        device_publish(publisher, "$end", "", 0);
        for (size_t t = 0; t < sizeof topics / sizeof topics[0]; t++) {
            if (cases[i].gets[t] == 'x')
                device_expect_message(subscriber, topics[t], cases[i].filter);
        }
        device_expect_message(subscriber, "$end", "");
        device_disconnect(subscriber);
    }
    subject_stop(server);
}

Test(mqtt, overlapping_filters_give_one_copy_and_unsubscribe_stops_it)
{
    struct process *server = subject_start_mqtt();
    struct device *subscriber = mqtt_subscriber(server, "a/#");
    struct device *publisher = device_connect(server->port, "publisher");
    device_subscribe(subscriber, "+/b", 0);
    device_publish(publisher, "a/b", "once", 1);
    device_expect_message(subscriber, "a/b", "once");
    device_unsubscribe(subscriber, "a/#");
    device_publish(publisher, "a/c", "unwanted", 1);
    device_publish(publisher, "z/b", "wanted", 1);
    device_expect_message(subscriber, "z/b", "wanted");
    subject_stop(server);
}

Test(mqtt, every_qos_is_acknowledged_and_a_repeat_at_qos_2_is_not_routed_again)
{
    struct process *server = subject_start_mqtt();
    struct device *subscriber = mqtt_subscriber(server, "t");
    struct device *publisher = device_connect(server->port, "publisher");
    expect_granted(publisher, "other", 2, subject_stage() == 9 ? 2 : 0);
    device_send_hex(publisher, "34 06 00 01 't' 00 07 '2'  3c 06 00 01 't' 00 07 '2'");
    device_expect_ack(publisher, WIRE_PUBREC, 7);
    device_expect_ack(publisher, WIRE_PUBREC, 7);
    device_send_ack(publisher, WIRE_PUBREL, 7);
    device_expect_ack(publisher, WIRE_PUBCOMP, 7);
    device_publish(publisher, "t", "1", 1);
    for (const char *const *text = WORDS("2", "1"); *text != NULL; text++) {
        const uint8_t qos = device_expect_message(subscriber, "t", *text).qos;
        expect(qos == 0, "expected a message at the granted QoS 0, but it came at QoS %u", qos);
    }
    subject_stop(server);
}

/* With this many clients, 08 and 09 have some on each loop. */
Test(mqtt, every_subscriber_gets_every_publishers_messages_in_order)
{
    enum {
        CLIENTS = 12,
        MESSAGES = 100
    };
    struct process *server = subject_start_mqtt();
    subject_try_streams();
    struct device *clients[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        clients[i] = mqtt_subscriber(server, "from/+");
    for (int n = 0; n < MESSAGES * CLIENTS; n++)
        device_publish(clients[n % CLIENTS], scratch_printf("from/%c", 'a' + n % CLIENTS),
                       scratch_printf("%d", n / CLIENTS), 0);
    for (int i = 0; i < CLIENTS; i++) {
        int next[CLIENTS] = {0};
        for (int n = 0; n < MESSAGES * CLIENTS; n++) {
            const struct wire_message message = device_receive_message(clients[i]);
            expect(strlen(message.topic) == strlen("from/a"), "nobody published on %.60s",
                   message.topic);
            int *expected = &next[(size_t)(message.topic[5] - 'a') % CLIENTS];
            const char *text = scratch_printf("%d", (*expected)++);
            expect(
                strcmp(message.payload, text) == 0,
                "each publisher counts from 0. On %.20s we expected \"%s\" next, but got \"%.20s\"",
                message.topic, text, (const char *)message.payload);
        }
    }
    subject_stop(server);
}

Test(mqtt, a_take_over_closes_the_old_connection_and_its_clean_up_spares_the_new)
{
    struct process *server = subject_start_mqtt();
    struct device *publisher = device_connect(server->port, "publisher");
    struct device *old = device_connect(server->port, "lamp");
    for (int round = 0; round < 6; round++) {
        struct device *new = device_connect(server->port, "lamp");
        device_subscribe(new, "t", 0);
        tcp_expect_closed(old->fd);
        device_publish(publisher, "t", "for the new one", 1);
        device_expect_message(new, "t", "for the new one");
        old = new;
    }
    subject_stop(server);
}

Test(mqtt, silence_past_the_keep_alive_closes_and_pings_prevent_it)
{
    struct process *server = subject_start_mqtt();
    struct device *unlimited = device_connect(server->port, "unlimited");
    struct device *pinging =
        device_connect_with(server->port, (struct wire_connect){.id = "pinging", .keep_alive = 2});
    const int64_t began = deadline_now_ms();
    struct device *silent =
        device_connect_with(server->port, (struct wire_connect){.id = "silent", .keep_alive = 2});
    for (int pings = 0; !tcp_readable_within(silent->fd, 200); pings++) {
        expect(pings < 40, "a client with a keep-alive of 2 s said nothing. It should be closed "
                           "after 3 s, but was still connected after 8 s");
        device_ping(pinging);
    }
    const int lasted = (int)(deadline_now_ms() - began);
    expect(
        lasted >= 2990,
        "a silent client with a keep-alive of 2 s should be closed after 3 s, but it lasted %d ms",
        lasted);
    tcp_expect_closed(silent->fd);
    device_ping(pinging);
    device_ping(unlimited);
    subject_stop(server);
}

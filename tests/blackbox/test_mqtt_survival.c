/* What every stage survives, in MQTT mode. */
#include "subject.h"

#include "marker/evidence.h"

#include <string.h>
#include <unistd.h>

static void expect_block(struct device *subscriber, struct wire_message block)
{
    const struct wire_message got = device_receive_message(subscriber);
    expect(got.length == block.length && memcmp(got.payload, block.payload, got.length) == 0,
           "expected the %zu bytes that we published, but got a different message of %zu",
           block.length, got.length);
}

Test(survival, packets_may_arrive_in_pieces_or_together)
{
    struct process *server = subject_start_mqtt();
    provoke_split_packets(subject_recorder());
    subject_stop(server);
}

Test(survival, a_packet_may_be_split_at_any_byte)
{
    struct process *server = subject_start_mqtt();
    provoke_split_packets(subject_recorder());
    struct device *other = device_connect(server->port, "other");
    struct device *device = device_on(tcp_connect(server->port));
    const char *payload = scratch_printf("%0150d", 1); /* so that its length takes two bytes */
    struct wire bytes = {0};
    wire_put_connect(&bytes, (struct wire_connect){.id = "dribble"});
    wire_put_subscribe(&bytes, 1, "t", 0, NULL);
    wire_put_publish(&bytes, (struct wire_message){.topic = "t", .payload = payload});
    for (size_t i = 0; i < bytes.length; i++) {
        tcp_send(device->fd, &bytes.bytes[i], 1);
        device_ping(other); /* gives the server a turn between two bytes */
    }
    device_expect_hex(device, "20 02 00 00");
    device_expect_hex(device, "90 03 00 01 00");
    device_expect_message(device, "t", payload);
    subject_stop(server);
}

Test(survival, hundreds_of_packets_may_come_in_one_segment_before_the_connack)
{
    struct process *server = subject_start_mqtt();
    subject_try_streams();
    provoke_half_close(subject_recorder(), PROVOKE_MQTT);
    struct device *subscriber = mqtt_subscriber(server, "t");
    struct device *device = device_on(tcp_connect(server->port));
    struct wire bytes = {0};
    wire_put_connect(&bytes, (struct wire_connect){.id = "eager"});
    for (uint16_t id = 1; id <= 500; id++)
        wire_put_publish(
            &bytes, (struct wire_message){
                        .topic = "t", .qos = 1, .id = id, .payload = scratch_printf("%u", id)});
    device_send(device, &bytes);
    tcp_half_close(device->fd);

    device_expect_hex(device, "20 02 00 00");
    for (uint16_t id = 1; id <= 500; id++) {
        device_expect_ack(device, WIRE_PUBACK, id);
        device_expect_message(subscriber, "t", scratch_printf("%u", id));
    }
    tcp_expect_closed(device->fd);
    subject_stop(server);
}

Test(survival, a_publish_just_before_a_close_or_a_reset_is_still_routed)
{
    struct process *server = subject_start_mqtt();
    subject_try_streams();
    struct device *subscriber = mqtt_subscriber(server, "t");
    for (int round = 0; round < 12; round++) {
        const char *name = scratch_printf("hasty%d", round);
        struct device *device = device_on(tcp_connect(server->port));
        struct wire bytes = {0};
        if (round % 4 < 2)
            device_handshake(device, (struct wire_connect){.id = name});
        else
            wire_put_connect(&bytes, (struct wire_connect){.id = name});
        /* Enough to need a second read, which then follows a write that has failed. */
        wire_put_publish(&bytes, (struct wire_message){.topic = "filler", .qos = 1, .id = 1});
        wire_put_publish(&bytes, (struct wire_message){.topic = "filler",
                                                       .length = 20000,
                                                       .payload = scratch_allocate(20000)});
        wire_put_publish(&bytes, (struct wire_message){.topic = "t", .payload = name});

        marker_pause(subject_recorder()); /* so that it finds the bytes and the end together */
        device_send(device, &bytes);
        tcp_await_sent(device->fd);
        if (round % 2 == 0)
            close(device->fd);
        else
            tcp_reset(device->fd);
        process_resume(server);
        device_expect_message(subscriber, "t", name);
    }
    subject_stop(server);
}

/* Echo's pending output is so small that the kernel has taken it all by the time the end
 * is read. */
Test(survival, a_half_close_gets_pending_output_larger_than_the_kernel_holds)
{
    subject_must_be(1, 8); /* the broker queues in the session, which ends at the close */
    const struct wire_message block = {
        .topic = "t", .length = MIB / 4, .payload = random_bytes(3, MIB / 4)};
    const int blocks = 28; /* 7 MiB, under the limit for one subscriber */
    struct process *server = subject_start_mqtt();
    subject_try_streams();
    struct device *late = device_on(tcp_connect_narrow(server->port));
    device_handshake(late, (struct wire_connect){.id = "late"});
    device_subscribe(late, "t", 0);
    for (int i = 0; i < blocks; i++)
        device_send_publish(late, block);
    tcp_half_close(late->fd);
    usage_await_idle(server);

    for (int i = 0; i < blocks; i++)
        expect_block(late, block);
    tcp_expect_closed(late->fd);
    subject_stop(server);
}

static bool has_been_cut_off(const struct device *device)
{
    const struct connection_facts *facts =
        evidence_client(evidence_gather(recorder_read(subject_recorder())), device->fd);
    return !facts || facts->given_up || facts->closed;
}

Test(survival, a_subscriber_that_never_reads_stalls_nobody_and_costs_bounded_memory)
{
    const struct wire_message block = {
        .topic = "t", .length = MIB / 4, .payload = random_bytes(2, MIB / 4)};
    struct process *server = subject_start_mqtt();
    subject_try_streams();
    struct device *frozen = device_on(tcp_connect_narrow(server->port));
    device_handshake(frozen, (struct wire_connect){.id = "frozen"});
    device_subscribe(frozen, "t", 0);
    struct device *healthy = mqtt_subscriber(server, "t");
    struct device *publisher = device_connect(server->port, "publisher");
    const long before = subject_peak_kib(server);
    const size_t lines = process_count_log(server, "");

    for (int i = 0; i < 256; i++) {
        device_publish_message(publisher, block);
        expect_block(healthy, block);
    }
    /* A server that has cut the subscriber off, and still grew, has some other bug. */
    if (!has_been_cut_off(frozen))
        marker_suspect(
            "unbounded-buffer",
            "One subscriber read nothing while 64 MiB was published, and you kept it all "
            "in memory. One such client can take all that the machine has. Set a limit, "
            "and past it disconnect the subscriber or drop its messages.");
    expect_growth_below(server, before, 40);
    marker_suspect(NULL, NULL);
    process_await_log_count(server, "", lines + 1);
    if (subject_stage() < 9) /* the broker drops its messages instead */
        tcp_receive_all(frozen->fd, NULL);
    subject_stop(server);
}

/* It must close that one connection, with one line in the log, and go on serving the others. */
static void expect_refused(struct process *server, struct device *device, const char *hex)
{
    const size_t lines = process_count_log(server, "");
    device_send_hex(device, hex);
    tcp_expect_closed(device->fd);
    process_await_log_count(server, "", lines + 1);
}

Test(survival, a_malformed_packet_closes_that_connection_only_and_is_logged)
{
    const char *const *after_connect = WORDS(
        "00 00", "f0 00", "20 02 00 00",                  /* types that no client sends */
        "c1 00", "c0 01 00", "80 06 00 01 00 01 'a' 00",  /* bad flags; a body where none belongs */
        "30 ff ff ff ff 01",                              /* five length bytes */
        "30 ff ff ff 7f",                                 /* 256 MiB, declared and never sent */
        "36 05 00 01 't' 00 01", "32 05 00 01 't' 00 00", /* QoS 3; packet id 0 */
        "30 03 00 09 't'", "30 02 00 00",                 /* a topic past the end; an empty one */
        "30 03 00 01 '#'", "30 03 00 01 00", "30 04 00 02 c0 80", /* wildcard, NUL, bad UTF-8 */
        "82 02 00 01", "82 08 00 01 00 03 '#/a' 00", "82 07 00 01 00 02 'a+' 00", /* filters */
        "82 06 00 01 00 01 'a' 03",                  /* QoS 3 requested */
        "10 0d 00 04 'MQTT' 04 02 00 00 00 01 'a'"); /* a second CONNECT */
    const char *const *first =
        WORDS("c0 00", "'GET / HTTP/1.1' 0d 0a 0d 0a", "10 0d 00 04 'MQXX' 04 02 00 00 00 01 'a'",
              "10 0d 00 04 'MQTT' 04 03 00 00 00 01 'a'");
    struct process *server = subject_start_mqtt();
    struct device *steady = device_connect(server->port, "steady");
    for (; *after_connect != NULL; after_connect++)
        expect_refused(server, device_connect(server->port, "faulty"), *after_connect);
    for (; *first != NULL; first++)
        expect_refused(server, device_on(tcp_connect(server->port)), *first);
    device_ping(steady);
    const size_t named = process_count_log(server, "[MQTT-");
    expect(
        named > 10,
        "expected most log lines to name the broken rule, as in [MQTT-3.3.1-4], but only %zu did",
        named);
    subject_stop(server);
}

Test(survival, a_declared_length_alone_allocates_nothing)
{
    struct process *server = subject_start_mqtt();
    struct device *devices[100];
    for (int i = 0; i < 100; i++)
        devices[i] = device_connect(server->port, scratch_printf("boaster%d", i));
    usage_await_idle(server);
    const long before = usage_status(server, "VmData");
    for (int i = 0; i < 100; i++)
        device_send_hex(devices[i], "30 80 80 3f 00 01 't'"); /* just under 1 MiB */
    usage_await_idle(server);
    const long grown = (usage_status(server, "VmData") - before) / 1024;
    expect(grown < 20,
           "100 clients each announced a packet of 1 MiB and sent 3 bytes of it. We expected no "
           "memory to be set aside, but your server took %ld MiB",
           grown);
    expect(!tcp_readable_within(devices[0]->fd, 0),
           "a packet of just under 1 MiB is allowed, but its client was answered or closed");
    subject_stop(server);
}

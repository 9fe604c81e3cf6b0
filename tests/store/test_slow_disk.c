/* Who waits for the disk, and who does not. The broker has one loop, so every client here shares
 * it with the one that waits, and a round trip on it shows that earlier packets have been seen. */
#include "harness/fake_clock.h"
#include "support/broker.h"
#include "support/rig.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <signal.h>

static struct disk *disk;
static struct process *broker;
static struct peer *bystander;

static void start_broker(void)
{
    broker = disk_start_broker(WORDS("--threads", "1"));
    bystander = broker_visit(broker);
}

static void start(void)
{
    disk = disk_under(scratch_folder());
    start_broker();
}

/* So that the next sync is the one that the test's next packet causes. */
static void hold_syncs(void)
{
    broker_flush(broker);
    disk->holds_syncs = true;
}

/* The peer must hear nothing while the sync is held. Then it is let go. */
static void expect_to_wait(struct peer *peer)
{
    disk_await_held_sync(disk);
    peer_ping(bystander);
    peer_ping(bystander);
    peer_exchange(peer, 0);
    cr_assert_eq(peer->replies.count + peer->messages.count, 0, "a packet came before the sync");
    disk->holds_syncs = false;
}

static void expect_after_sync(struct peer *peer, enum wire_type type, uint16_t id)
{
    expect_to_wait(peer);
    peer_expect_reply(peer, type, id);
}

static struct peer *connect_on_held_disk(bool keep_session)
{
    hold_syncs();
    struct peer *peer = peer_on(tcp_connect(broker->port), WIRE_MQTT_311);
    peer_send_connect(peer, (struct wire_connect){.id = "client", .keep_session = keep_session});
    expect_to_wait(peer);
    peer_await_connack(peer);
    return peer;
}

TestSuite(slow_disk, .init = start);

Test(slow_disk, a_connack_that_creates_or_discards_a_stored_session_waits)
{
    peer_disconnect(connect_on_held_disk(true));
    peer_disconnect(connect_on_held_disk(false));
    process_stop(broker);
}

Test(slow_disk, so_does_that_of_a_client_which_gave_up_waiting_and_tries_again)
{
    broker_leave_subscriber(broker, "client", "t");
    hold_syncs();
    struct peer *first = peer_on(tcp_connect(broker->port), WIRE_MQTT_311);
    peer_send_connect(first, (struct wire_connect){.id = "client"});
    disk_await_held_sync(disk);
    peer_drop(first);

    struct peer *second = peer_on(tcp_connect(broker->port), WIRE_MQTT_311);
    peer_send_connect(second, (struct wire_connect){.id = "client"});
    broker_visit(broker);
    expect_after_sync(second, WIRE_CONNACK, 0);
    process_stop(broker);
}

Test(slow_disk, a_stored_sessions_suback_and_unsuback_wait)
{
    struct peer *peer = broker_enrol(broker, "client");
    static const char *const filters[] = {"a", "$share/g/a"};
    for (size_t i = 0; i < 2; i++) {
        hold_syncs();
        peer_send(peer, scratch_printf("82 00 01 [] <%s> 01", filters[i]));
        expect_after_sync(peer, WIRE_SUBACK, 1);
        hold_syncs();
        peer_send(peer, scratch_printf("a2 00 02 [] <%s>", filters[i]));
        expect_after_sync(peer, WIRE_UNSUBACK, 2);
    }
    process_stop(broker);
}

Test(slow_disk, a_puback_waits_whatever_is_to_keep_the_message)
{
    broker_leave_subscriber(broker, "reader", "queued");
    broker_leave_subscriber(broker, "worker", "$share/g/shared");
    static const char *const topics[] = {"retained", "queued", "shared", "$delayed/3600/later"};
    struct peer *sender = broker_visit(broker);
    for (size_t i = 0; i < 4; i++) {
        hold_syncs();
        const struct wire_message message = {
            .topic = topics[i], .payload = "x", .qos = 1, .retain = i == 0};
        expect_after_sync(sender, WIRE_PUBACK, peer_send_publish(sender, message));
    }
    process_stop(broker);
}

Test(slow_disk, a_stored_sessions_pubrec_and_pubcomp_wait)
{
    struct peer *sender = broker_enrol(broker, "sender");
    hold_syncs();
    const uint16_t id = peer_send_publish(sender, (struct wire_message){.topic = "t", .qos = 2});
    expect_after_sync(sender, WIRE_PUBREC, id);
    hold_syncs();
    peer_send_ack(sender, WIRE_PUBREL, id, 0);
    expect_after_sync(sender, WIRE_PUBCOMP, id);
    process_stop(broker);
}

Test(slow_disk, an_outbound_publish_at_qos_2_waits_for_its_id_and_the_pubrel_for_the_pubrec)
{
    struct peer *reader = broker_enrol(broker, "reader");
    peer_subscribe(reader, "t", 2);
    struct peer *sender = broker_visit(broker);
    hold_syncs();
    peer_send_publish(sender, (struct wire_message){.topic = "t", .payload = "x", .qos = 2});
    expect_to_wait(reader);
    const uint16_t id = peer_expect(reader, "t", "x")->id;

    hold_syncs();
    peer_send_ack(reader, WIRE_PUBREC, id, 0);
    expect_after_sync(reader, WIRE_PUBREL, id);
    process_stop(broker);
}

/* The small window keeps the second message from being resent until its PUBREC has come. */
Test(slow_disk, a_pubrel_waits_also_if_its_pubrec_came_before_the_resend)
{
    struct peer *reader = broker_enrol(broker, "reader");
    peer_subscribe(reader, "t", 2);
    peer_publish(bystander, "t", "first", 1);
    peer_publish(bystander, "t", "second", 2);
    const uint16_t first = peer_expect(reader, "t", "first")->id;
    const uint16_t second = peer_expect(reader, "t", "second")->id;
    const struct wire_connect narrow = {
        .id = "reader",
        .keep_session = true,
        .properties = notation_properties(NEVER_EXPIRES " receive-maximum=1"),
    };
    reader = peer_connect(broker->port, narrow);
    peer_expect(reader, "t", "first");

    hold_syncs();
    peer_send_ack(reader, WIRE_PUBREC, second, 0);
    peer_send_ack(reader, WIRE_PUBACK, first, 0);
    expect_after_sync(reader, WIRE_PUBREL, second);
    process_stop(broker);
}

/* Else a crash would bring back the PUBREL of the first, which the client would take for the end of
 * the second, and the second would then be delivered again. */
Test(slow_disk, a_packet_id_is_used_again_only_when_the_end_of_its_last_use_is_durable)
{
    broker_leave_subscriber(broker, "reader", "topic");
    process_stop(broker);
    struct rig *rig = rig_open(disk->folder);
    static const uint64_t numbers[] = {1, 65535, 65536};
    for (size_t i = 0; i < 3; i++)
        rig_enqueue(rig, rig->image->queues[0].queue.key, numbers[i], span_of("x"));
    rig_close(rig);
    start_broker();

    struct peer *reader = broker_resume(broker, "reader");
    const uint16_t id = peer_receive(reader)->id;
    peer_receive(reader);
    hold_syncs();
    peer_send_ack(reader, WIRE_PUBACK, id, 0);
    expect_to_wait(reader);
    cr_assert_eq(peer_receive(reader)->id, id);
    process_stop(broker);
}

static size_t count_events_since(size_t first, enum disk_action action)
{
    size_t count = 0;
    for (size_t i = first; i < disk->event_count; i++)
        count += disk->events[i].action == action;
    return count;
}

/* A lazy record is synced after a second, which a busy machine may take. */
static size_t lazy_syncs_since(int64_t start_ms)
{
    return (size_t)(deadline_now_ms() - start_ms) / STORE_LAZY_SYNC_MS;
}

Test(slow_disk, a_message_to_a_connected_stored_session_costs_one_sync_on_any_loop)
{
    enum {
        READERS = 8,
        MESSAGES = 10
    };
    process_stop(broker);
    broker = disk_start_broker(WORDS("--threads", "4"));
    struct peer *sender = broker_visit(broker);
    struct peer *readers[READERS];
    for (int i = 0; i < READERS; i++) {
        readers[i] = broker_enrol(broker, scratch_printf("%d", i));
        peer_subscribe(readers[i], "t", 1);
    }
    const size_t first = disk->event_count;
    const int64_t start_ms = deadline_now_ms();
    for (int message = 0; message < MESSAGES; message++) {
        peer_publish(sender, "t", "x", 1);
        for (int i = 0; i < READERS; i++)
            peer_take(readers[i], "t", "x");
    }
    cr_assert_geq(count_events_since(first, DISK_SYNC), MESSAGES);
    cr_assert_leq(count_events_since(first, DISK_SYNC), MESSAGES + lazy_syncs_since(start_ms));
    process_stop(broker);
}

Test(slow_disk, retained_messages_at_qos_0_are_written_at_once_and_share_a_sync)
{
    const size_t first = disk->event_count;
    const int64_t start_ms = deadline_now_ms();
    for (int i = 0; i < 10; i++) {
        const size_t before = disk->event_count;
        peer_publish_message(bystander, (struct wire_message){"t", "x", .retain = true});
        for (struct deadline deadline = deadline_start(); disk->event_count == before;)
            deadline_pause(deadline, "the write");
        peer_ping(bystander);
    }
    cr_assert_leq(count_events_since(first, DISK_SYNC), lazy_syncs_since(start_ms));
    process_stop(broker);
}

Test(slow_disk, but_a_retained_will_at_qos_0_is_synced_at_once)
{
    process_stop(broker);
    fake_clock_start(FAKE_CLOCK_STILL); /* so that no lazy sync ever falls due */
    start_broker();
    const struct wire_connect connect = {.will = {"status", "gone", .retain = true}};
    struct peer *device = peer_connect(broker->port, connect);
    hold_syncs();
    peer_drop(device);
    disk_await_held_sync(disk);
    disk->holds_syncs = false;
    process_stop(broker);
}

Test(slow_disk, acknowledgements_keep_their_order_behind_one_that_waits)
{
    broker_leave_subscriber(broker, "reader", "kept");
    struct peer *sender = broker_visit(broker);
    hold_syncs();
    const uint16_t first = peer_send_publish(sender, (struct wire_message){"kept", .qos = 1});
    const uint16_t second = peer_send_publish(sender, (struct wire_message){"other", .qos = 1});
    expect_after_sync(sender, WIRE_PUBACK, first);
    peer_expect_reply(sender, WIRE_PUBACK, second);
    process_stop(broker);
}

Test(slow_disk, a_connection_that_needs_no_durability_never_waits)
{
    broker_leave_subscriber(broker, "reader", "kept");
    struct peer *waiter = broker_visit(broker);
    hold_syncs();
    const uint16_t id = peer_send_publish(waiter, (struct wire_message){"kept", .qos = 1});
    disk_await_held_sync(disk);

    struct peer *listener = broker_visit(broker);
    struct peer *talker = broker_visit(broker);
    peer_subscribe(listener, "live", 2);
    peer_subscribe(listener, "$share/g/work", 2);
    for (uint8_t qos = 0; qos <= 2; qos++) {
        peer_publish(talker, "live", "now", qos);
        peer_take(listener, "live", "now");
        peer_publish(talker, "work", "now", qos);
        peer_take(listener, "work", "now");
    }
    peer_unsubscribe(listener, "live");
    peer_disconnect(listener);
    peer_disconnect(talker);

    expect_after_sync(waiter, WIRE_PUBACK, id);
    process_stop(broker);
}

Test(slow_disk, after_a_failed_sync_the_broker_exits_without_the_acknowledgement)
{
    broker_leave_subscriber(broker, "reader", "kept");
    broker_flush(broker);
    disk->sync_error = EIO;
    peer_send_publish(bystander, (struct wire_message){"kept", .qos = 1});
    for (const struct received *reply; (reply = peer_try_reply(bystander)) != NULL;)
        cr_assert_eq(reply->type, WIRE_DISCONNECT);
    peer_drop(bystander);
    cr_assert_eq(process_wait(broker), 1);
    cr_assert_eq(process_count_log(broker, "cannot sync"), 1);
    cr_assert_eq(disk->events[disk->event_count - 1].action, DISK_FAILED_SYNC);
}

Test(slow_disk, a_shutdown_waits_for_the_sync_and_then_acknowledges)
{
    process_stop(broker);
    broker = disk_start_broker(WORDS("--threads", "1", "--shutdown-seconds", "60"));
    struct peer *publisher = broker_visit(broker);
    struct peer *subscriber = broker_visit(broker);
    peer_subscribe(subscriber, "t", 0);
    disk->sync_microseconds = 300000;
    const uint16_t id = peer_send_publish(
        publisher,
        (struct wire_message){.topic = "t", .payload = "last", .qos = 1, .retain = true});
    peer_expect(subscriber, "t", "last");
    process_signal(broker, SIGTERM);
    peer_expect_reply(publisher, WIRE_PUBACK, id);
    process_expect_success(broker);
}

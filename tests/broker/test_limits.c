/* Each limit: what fits is served, the next one is refused with a reason, and room comes back. */
#include "load_driver.h"

#include <string.h>

/* Version 5 hears the reason. Version 3 has no way to, and is closed unacknowledged. */
static bool is_refused(struct peer *writer, struct wire_message message, uint8_t reason)
{
    message.qos = 1;
    peer_send_publish(writer, message);
    const struct received *reply = peer_try_reply(writer);
    cr_assert(reply ? reply->type == WIRE_PUBACK : level != WIRE_MQTT_5);
    cr_assert(!reply || reply->code == 0 || reply->code == reason, "code %02x",
              reply ? reply->code : 0);
    return !reply || reply->code == reason;
}

static void expect_subscription_refused(struct peer *reader, const char *filter, uint8_t reason)
{
    peer_send(reader, scratch_printf("82 00 01 [] <%s> 00", filter));
    if (level == WIRE_MQTT_31)
        peer_expect_closed(reader, 0);
    else
        cr_assert_eq(peer_expect_reply(reader, WIRE_SUBACK, 1)->code,
                     level == WIRE_MQTT_5 ? reason : 0x80);
}

Test(limits, a_packet_of_16_mib_is_served)
{
    enum {
        LIMIT = 16 * 1024 * 1024,
        OVERHEAD = 11
    };
    const uint8_t *noise = random_bytes(2, LIMIT);
    while (on_four_loops(NULL)) {
        struct peer *reader = subscriber("reader", "t", 1);
        peer_publish_message(join("writer"), (struct wire_message){.topic = "t",
                                                                   .payload = noise,
                                                                   .length = LIMIT - OVERHEAD,
                                                                   .qos = 1});
        const struct received *message = peer_receive(reader);
        cr_assert(message->size == LIMIT && memcmp(message->payload, noise, message->length) == 0);
    }
}

Test(limits, a_larger_packet_is_refused_on_its_header_alone)
{
    while (at_each_level(WORDS("--max-packet-size", "1024"))) {
        struct peer *writer = join("writer");
        peer_publish(writer, "t", repeated("x", level == WIRE_MQTT_5 ? 1015 : 1016), 1);
        tcp_send(writer->fd, "\x30\xfe\x07", 3);
        peer_expect_closed(writer, 0x95);
        process_await_log(broker, "--max-packet-size");

        struct peer *stranger = arrive(level);
        tcp_send(stranger->fd, "\x10\xff\xff\xff\x7f", 5);
        expect_rejected(stranger, "95", "a huge CONNECT");
    }
}

static bool is_admitted(const char *id)
{
    struct peer *peer = arrive(level);
    peer_send_connect(peer, (struct wire_connect){.id = id});
    uint8_t code = peer_await_connack(peer)->code;
    if (code == 0)
        return true;
    cr_assert(level == WIRE_MQTT_5 ? code == 0x89 || code == 0x97 : code == 0x03, "code %02x",
              code);
    peer_expect_closed(peer, 0);
    return false;
}

Test(limits, connections)
{
    while (at_each_level(WORDS("--max-connections", "5"))) {
        struct peer *last = NULL;
        for (size_t i = 0; i < 5; i++)
            last = join(numbered("sensor", i));
        cr_assert_not(is_admitted("extra"));
        process_await_log(broker, "--max-connections");

        peer_disconnect(last);
        for (struct deadline deadline = deadline_start(); !is_admitted("extra");)
            deadline_pause(deadline, "the place to be free");
    }
}

Test(limits, subscriptions_of_one_client)
{
    while (at_each_level(WORDS("--max-subscriptions", "2"))) {
        struct peer *reader = subscriber("reader", "a", 0);
        peer_subscribe(reader, "$share/g/b", 0);
        peer_subscribe(reader, "a", 1);
        peer_unsubscribe(reader, "a");
        peer_subscribe(reader, "c", 0);
        expect_subscription_refused(reader, "d", 0x97);
        process_await_log(broker, "--max-subscriptions");
        subscriber("other", "d", 0);
    }
}

Test(limits, topic_depth)
{
    while (at_each_level(WORDS("--max-topic-levels", "3"))) {
        struct peer *reader = subscriber("reader", "a/+/#", 0);
        expect_subscription_refused(join("deep"), "a/b/c/#", 0x8f);
        cr_assert(is_refused(join("writer"), (struct wire_message){.topic = "a/b/c/"}, 0x90));
        process_await_log(broker, "--max-topic-levels");
        peer_publish(join("writer"), "a/b/c", "fits", 1);
        peer_expect(reader, "a/b/c", "fits");
    }
}

Test(limits, the_deepest_possible_topic_is_refused_by_default)
{
    const char *deepest = repeated("/", UINT16_MAX);
    while (at_level_5(NULL)) {
        struct peer *client = join("client");
        cr_assert(
            is_refused(client, (struct wire_message){.topic = deepest, .retain = true}, 0x90));
        expect_subscription_refused(client, deepest, 0x8f);

        struct peer *mortal = arrive(level);
        peer_send_connect(mortal,
                          (struct wire_connect){.id = "mortal", .will = {.topic = deepest}});
        cr_assert_eq(peer_await_connack(mortal)->code, 0x90);
    }
}

/* Returns how many of these messages were accepted, each on a topic of its own. */
static size_t publish_until_refused(struct wire_message message, const char *topic, size_t most)
{
    struct peer *writer = join("writer");
    for (size_t accepted = 0; accepted <= most; accepted++) {
        message.topic = numbered(topic, accepted);
        if (is_refused(writer, message, 0x97))
            return accepted;
    }
    harness_fail("more than %zu messages were accepted", most);
}

/* Lets time pass, on the fake clock, until the broker takes this message. */
static void await_room(struct wire_message message)
{
    for (struct deadline deadline = deadline_start(); is_refused(join("writer"), message, 0x97);) {
        deadline_pause(deadline, "the broker to accept a message again");
        fake_clock_advance(500);
    }
}

Test(limits, retained_bytes)
{
    const struct wire_message message = {.payload = repeated("x", 10000), .retain = true};
    while (at_each_level(WORDS("--max-retained-bytes", "105000", "--sys-interval", "0"))) {
        cr_assert_eq(publish_until_refused(message, "state/", 10), 10);
        process_await_log(broker, "--max-retained-bytes");

        struct peer *writer = join("writer");
        publish_retained(writer, "state/0", repeated("y", 10000));
        peer_publish(writer, "state/10", message.payload, 1);
        peer_expect_quiet(subscriber("reader", "state/10", 0));
        publish_retained(writer, "state/1", "");
        publish_retained(writer, "state/10", message.payload);
    }
}

Test(limits, total_memory)
{
    fake_clock_start(FAKE_CLOCK_RUNNING);
    enum {
        SIZE = 32 * 1024,
        FITTING = 4 * 1024 * 1024 / SIZE
    };
    const struct wire_message message = {.payload = repeated("x", SIZE)};
    while (at_levels_4_5(WORDS("--max-memory", "4M"))) {
        subscribe_and_leave("reader", "bulk/+", 1);
        size_t accepted = publish_until_refused(message, "bulk/", FITTING + 10);
        cr_assert_geq(accepted, FITTING * 3 / 4);
        process_await_log(broker, "--max-memory");

        struct peer *reader = resume("reader");
        for (size_t i = 0; i < accepted; i++)
            peer_take(reader, numbered("bulk/", i), message.payload);
        await_room((struct wire_message){.topic = "bulk/0"});
    }
}

static void fill_with_expiring_messages(const char *topic, bool retain)
{
    const struct wire_message message = {.payload = repeated("x", 1000),
                                         .retain = retain,
                                         .properties = notation_properties("message-expiry=2")};
    publish_until_refused(message, topic, 10000);
}

Test(limits, expired_retained_messages_give_their_room_back)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    while (on_four_loops(WORDS("--max-retained-bytes", "10000"))) {
        fill_with_expiring_messages("$app/", true);
        await_room(
            (struct wire_message){.topic = "new", .payload = repeated("x", 5000), .retain = true});
    }
}

Test(limits, a_work_queue_full_of_expired_jobs_takes_new_ones)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    while (on_four_loops(WORDS("--max-queue-bytes", "10000"))) {
        subscribe_and_leave("member", "$share/g/jobs/#", 1);
        fill_with_expiring_messages("jobs/", false);
        await_room((struct wire_message){.topic = "jobs/new"});
    }
}

Test(limits, messages_in_flight_towards_one_client)
{
    while (at_each_level(WORDS("--max-inflight", "3"))) {
        struct peer *reader = subscriber("reader", "news", 1);
        for (size_t i = 0; i < 4; i++)
            peer_publish(reader, "news", numbered("", i), 1);
        const struct received *first = peer_expect(reader, "news", "0");
        peer_expect(reader, "news", "1");
        peer_expect(reader, "news", "2");
        peer_expect_quiet(reader);
        peer_acknowledge(reader, first);
        peer_expect(reader, "news", "3");
    }
}

Test(limits, a_keep_alive_is_lowered_only_when_it_is_too_long)
{
    const int64_t answers[][2] = {{59, -1}, {60, -1}, {61, 60}, {0, 60}};
    while (at_level_5(WORDS("--max-keep-alive", "60"))) {
        for (size_t i = 0; i < 4; i++) {
            struct peer *sensor = join_with(
                (struct wire_connect){.id = "sensor", .keep_alive = (uint16_t)answers[i][0]});
            cr_assert_eq(notation_number(sensor->connack->properties, "server-keep-alive"),
                         answers[i][1]);
        }
    }
}

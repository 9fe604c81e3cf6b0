/* What the broker accepts, refuses and closes around --max-memory. How much memory the process then
 * really has is for `make soak` to measure. */
#include "steps.h"

#include <string.h>
#include <unistd.h>

enum {
    LIMIT = 2 * KIB * KIB,
    DELIVERY_SIZE = 3 * sizeof(void *), /* the least that a place in a queue can take */
    LARGE = 30 * KIB,
};

static struct process *start(const char *const *flags)
{
    return stage_start(9, process_join_words(WORDS("--max-memory", "2M", "--threads", "4"), flags));
}

/* Publishes until even a small message is refused. Each retained one gets a topic of its own. */
static void fill(struct peer *publisher, const char *topic, const char *properties, bool retain)
{
    size_t count = 0;
    for (size_t length = LARGE; length > 100; length /= 16) {
        struct wire_message message = sized("", length, properties);
        message.retain = retain;
        do {
            cr_assert_lt(count, 10000, "nothing is ever refused");
            message.topic = retain ? scratch_printf("%s/%zu", topic, count) : topic;
            count++;
        } while (peer_try_publish(publisher, message) != QUOTA_EXCEEDED);
    }
}

static void await_room(const struct process *broker, struct peer *publisher)
{
    const struct wire_message large = sized("nobody", LIMIT / 4, "");
    for (struct deadline deadline = deadline_start();
         peer_try_publish(publisher, sized("nobody", 1, "")) != 0;)
        deadline_pause(deadline, "room for a message");
    cr_assert_eq(peer_try_publish(publisher, large), 0);
    cr_assert_eq(knock(broker), 0);
}

Test(memory, expired_messages_make_room_wherever_they_wait)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    const char *const *filters = WORDS("news", "$share/workers/news");
    for (const char *const *filter = filters; *filter != NULL; filter++) {
        struct process *broker = start(NULL);
        struct peer *publisher = visit(broker);
        leave_sessions(broker, 10, *filter);
        peer_publish(publisher, "news", "in front, and never expires", 1);
        fill(publisher, "news", "message-expiry=3", false);
        fake_clock_advance(5000);
        await_room(broker, publisher);
        struct peer *back = resume(broker, "away-0");
        peer_take(back, "news", "in front, and never expires");
        peer_expect_quiet(back);
        process_stop(broker);
    }
}

Test(memory, expired_retained_messages_make_room_after_a_restart_too)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    const char *const *flags = WORDS("--data-dir", scratch_folder());
    struct process *broker = start(flags);
    struct peer *publisher = resume(broker, "publisher");
    fill(publisher, "first", "message-expiry=3", true);
    fake_clock_advance(5000);
    await_room(broker, publisher);

    fill(publisher, "second", "message-expiry=3", true);
    process_stop(broker);
    broker = start(flags);
    publisher = resume(broker, "publisher");
    fake_clock_advance(5000);
    await_room(broker, publisher);
    process_stop(broker);
}

Test(memory, a_fan_out_is_counted_before_it_is_accepted)
{
    enum {
        SESSIONS = 400,
        MESSAGES = 1000,
    };
    struct process *broker = start(NULL);
    leave_sessions(broker, SESSIONS, "news");
    struct peer *publisher = visit(broker);
    send_burst(publisher, sized("news", 1, ""), MESSAGES);
    const size_t accepted = count_accepted(publisher, MESSAGES);
    cr_assert_gt(accepted, 20);
    cr_assert_leq(accepted * SESSIONS * DELIVERY_SIZE, LIMIT, "%zu were accepted", accepted);

    struct peer *back = resume(broker, "away-7");
    for (size_t i = 0; i < accepted; i++)
        peer_take(back, "news", "x");
    peer_expect_quiet(back);
    process_stop(broker);
}

Test(memory, a_delayed_message_that_finds_no_room_is_late_and_not_lost)
{
    enum {
        SESSIONS = 200,
        MESSAGES = 1000,
    };
    fake_clock_start(FAKE_CLOCK_STILL);
    struct process *broker = start(NULL);
    leave_sessions(broker, SESSIONS, "news");
    struct peer *reader = resume(broker, "away-0");
    struct peer *publisher = visit(broker);
    send_burst(publisher, sized("$delayed/1/news", 1, ""), MESSAGES);
    cr_assert_eq(count_accepted(publisher, MESSAGES), MESSAGES);
    for (int second = 0; second < 20; second++)
        fake_clock_advance(1000);
    peer_ping(reader);
    cr_assert_lt(reader->messages.count, MESSAGES / 2);

    for (size_t i = 1; i < SESSIONS; i++) /* a clean start ends each of the other sessions */
        peer_drop(
            peer_connect(broker->port, (struct wire_connect){.id = scratch_printf("away-%zu", i)}));
    for (int second = 0; second < 20; second++)
        fake_clock_advance(1000);
    for (size_t i = 0; i < MESSAGES; i++)
        peer_take(reader, "news", "x");
    process_stop(broker);
}

Test(memory, delayed_messages_that_fill_the_memory_themselves_still_go_out)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    struct process *broker = start(NULL);
    struct peer *publisher = visit(broker);
    fill(publisher, "$delayed/1/news", "", false);
    fake_clock_advance(2000);
    await_room(broker, publisher);
    process_stop(broker);
}

static int send_most_of_a_connect(const struct process *broker, size_t id_length)
{
    struct wire wire = {0};
    const int fd = tcp_connect(broker->port);
    wire_put_connect(&wire, (struct wire_connect){.id = sized("", id_length, "").payload});
    tcp_try_send(fd, wire.bytes, wire.length - 1);
    return fd;
}

Test(memory, those_with_the_most_unfinished_input_are_closed_and_the_rest_are_served)
{
    struct process *broker = start(NULL);
    leave_sessions(broker, 1, "news");
    struct peer *publisher = visit(broker);
    peer_publish(publisher, "news", "before", 1);
    const int modest = send_most_of_a_connect(broker, 10);
    for (int i = 0; i < 300; i++)
        send_most_of_a_connect(broker, 60 * (size_t)KIB);
    process_await_log(broker, "holds the most unacknowledged input");

    cr_assert_eq(knock(broker), 0);
    peer_publish(publisher, "news", "after", 1);
    tcp_send_text(modest, "x");
    device_expect_hex(device_on(modest), "20 02 00 00");
    struct peer *back = resume(broker, "away-0");
    peer_take(back, "news", "before");
    peer_take(back, "news", "after");
    process_stop(broker);
}

/* Many clients send `bytes`, for which they are closed, and a publisher must still be served. The
 * pause makes one turn of all these reads, and a closed channel is freed only at its end. */
static void expect_room_after(const struct wire *bytes, bool is_after_connect,
                              const char *const *flags)
{
    enum {
        OFFENDERS = 3 * LIMIT / LARGE,
    };
    struct process *broker =
        stage_start(9, process_join_words(WORDS("--max-memory", "2M", "--threads", "1"), flags));
    int offenders[OFFENDERS];
    for (size_t i = 0; i < OFFENDERS; i++)
        offenders[i] = is_after_connect ? visit(broker)->fd : tcp_connect(broker->port);
    struct peer *publisher = visit(broker);
    usage_await_idle(broker);
    process_pause(broker);
    for (size_t i = 0; i < OFFENDERS; i++)
        tcp_send(offenders[i], bytes->bytes, bytes->length);
    send_burst(publisher, sized("news", 1, ""), 1);
    process_resume(broker);
    cr_assert_eq(count_accepted(publisher, 1), 1);
    process_stop(broker);
}

Test(memory, what_came_behind_a_bad_packet_takes_no_room_from_others)
{
    struct wire zeros = {0};
    wire_put_bytes(&zeros, scratch_allocate(LARGE), LARGE);
    expect_room_after(&zeros, false, NULL);
}

Test(memory, logins_that_have_been_closed_take_no_room_from_others)
{
    struct wire wire = {0};
    wire_put_connect(&wire, (struct wire_connect){.user = "nobody",
                                                  .password = "wrong",
                                                  .will = sized("wills", LARGE, "")});
    expect_room_after(&wire, false,
                      WORDS("--password-file", scratch_file(""), "--allow-anonymous"));
}

Test(memory, the_aliases_of_closed_connections_take_no_room_from_others)
{
    struct wire wire = {0};
    wire_put_publish(&wire,
                     (struct wire_message){.topic = sized("", LARGE, "").payload,
                                           .properties = notation_properties("topic-alias=1")});
    expect_room_after(&wire, true, NULL);
}

Test(memory, half_packets_of_clients_that_have_just_left_take_no_room_from_others)
{
    enum {
        LEAVERS = LIMIT / LARGE + 10,
    };
    struct process *broker = stage_start(9, WORDS("--max-memory", "2M", "--threads", "1"));
    struct wire wire = {0};
    wire_put_connect(&wire, (struct wire_connect){.will = sized("wills", LARGE, "")});
    int leavers[LEAVERS];
    for (size_t i = 0; i < LEAVERS; i++)
        tcp_send(leavers[i] = tcp_connect(broker->port), wire.bytes, wire.length - 1);
    struct peer *publisher = visit(broker);
    usage_await_idle(broker);
    process_pause(broker);
    for (size_t i = 0; i < LEAVERS; i++)
        close(leavers[i]);
    send_burst(publisher, sized("news", 2 * (size_t)LARGE, ""), 1);
    process_resume(broker);
    cr_assert_eq(count_accepted(publisher, 1), 1);
    process_stop(broker);
}

Test(memory, logins_that_wait_for_their_password_check_count_as_input)
{
    /* Ten million rounds, so no check ends during the test. No password fits this hash. */
    const char *passwords =
        scratch_file(scratch_printf("slow:$7$10000000$AAAAAAAAAAAAAAAA$%.86s==\n",
                                    (char *)memset(scratch_allocate(87), 'A', 86)));
    struct process *broker = start(WORDS("--password-file", passwords, "--allow-anonymous"));
    struct peer *publisher = visit(broker);
    struct wire wire = {0};
    wire_put_connect(&wire, (struct wire_connect){.user = "slow",
                                                  .password = "wrong",
                                                  .will = sized("wills", LARGE, "")});
    for (size_t sent = 0; sent < 3 * LIMIT; sent += wire.length) {
        tcp_try_send(tcp_connect(broker->port), wire.bytes, wire.length);
        peer_publish(publisher, "news", "still accepted", 1);
    }
    process_await_log(broker, "holds the most unacknowledged input");
    cr_assert_eq(knock(broker), 0);
}

Test(memory, topic_aliases_count_as_a_connections_input)
{
    struct process *broker = start(WORDS("--threads", "1"));
    struct peer *hoarder = visit(broker);
    const char *topic = sized("", 60 * (size_t)KIB, "").payload;
    for (int alias = 1; alias <= 64; alias++)
        peer_send_publish(hoarder,
                          (struct wire_message){.topic = topic,
                                                .properties = notation_properties(
                                                    scratch_printf("topic-alias=%d", alias))});
    process_await_log(broker, "holds the most unacknowledged input");
    cr_assert_eq(knock(broker), 0);
    process_stop(broker);
}

Test(memory, wills_cannot_pile_up_past_the_limit)
{
    enum {
        SMALL_LIMIT = 512 * KIB,
        WILL = 3 * KIB,
        WILLS = 2 * SMALL_LIMIT / WILL,
    };
    struct process *broker = stage_start(9, WORDS("--max-memory", "512K", "--threads", "1"));
    leave_sessions(broker, 1, "wills");
    struct wire_connect mortal = {.id = "mortal",
                                  .keep_session = true,
                                  .properties = notation_properties("session-expiry=60"),
                                  .will = sized("wills", WILL, "")};
    for (size_t i = 0; i < WILLS; i++) {
        struct peer *peer = peer_on(tcp_connect(broker->port), WIRE_MQTT_5);
        peer_send_connect(peer, mortal);
        peer_await_connack(peer);
        peer_hang_up(peer);
    }
    mortal.will = sized("wills", LARGE, "");
    const struct received *answer = NULL;
    for (int i = 0; i < 2; i++) { /* the first large will may still fit, and then nothing does */
        struct peer *heavy = peer_on(tcp_connect(broker->port), WIRE_MQTT_5);
        peer_send_connect(heavy, mortal);
        answer = peer_try_reply(heavy);
    }
    cr_assert_null(answer);

    struct peer *back = resume(broker, "away-0");
    size_t queued = 0;
    do {
        for (; back->messages.count > 0; queued++)
            peer_acknowledge(back, peer_receive(back));
        peer_ping(back);
        peer_ping(back);
    } while (back->messages.count > 0);
    cr_assert_gt(queued * WILL, SMALL_LIMIT / 2);
    cr_assert_lt(queued * WILL, SMALL_LIMIT + SMALL_LIMIT / 2);
    process_stop(broker);
}

/* A long job must let other clients have their turns. The broker has one loop, and is stopped while
 * the job and then another client's packet arrive, so the order of their effects shows whether the
 * job was interrupted. No test here looks at a clock. */
#include "steps.h"

#include <string.h>

enum {
    FILTERS = 5000,
};

static void send_many_filters(struct peer *peer, enum wire_type type)
{
    struct wire body = {0};
    struct wire packet = {0};
    wire_put_hex(&body, "00 09 00");
    for (int i = 1; i <= FILTERS; i++) {
        wire_put_string(&body, scratch_printf("%d", i));
        if (type == WIRE_SUBSCRIBE)
            wire_put_byte(&body, (uint8_t)(i % 3));
    }
    wire_put_packet(&packet, (uint8_t)type, &body);
    tcp_send(peer->fd, packet.bytes, packet.length);
}

static void interrupt(struct process *broker, struct peer *busy, enum wire_type type,
                      struct peer *other)
{
    usage_await_idle(broker);
    process_pause(broker);
    send_many_filters(busy, type);
    peer_send(busy, "32 <1> 00 01 [] 'behind'");
    tcp_await_sent(busy->fd);
    peer_send(other, "30 <1> [] 'first'");
    peer_send(other, scratch_printf("30 <%d> [] 'last'", FILTERS));
    tcp_await_sent(other->fd);
    process_resume(broker);
}

Test(slices, a_long_subscribe_or_unsubscribe_gives_way_and_keeps_its_place)
{
    struct process *broker = stage_start(9, WORDS("--threads", "1"));
    struct peer *busy = visit(broker);
    struct peer *other = visit(broker);

    interrupt(broker, busy, WIRE_SUBSCRIBE, other);
    const char *codes = peer_expect_reply(busy, WIRE_SUBACK, 9)->codes;
    cr_assert_eq(strlen(codes), 3 * FILTERS - 1);
    for (size_t i = 1; i <= FILTERS; i++)
        cr_assert_eq(codes[3 * i - 2], '0' + (int)(i % 3));
    peer_expect_reply(busy, WIRE_PUBACK, 1);
    peer_take(busy, "1", "first");
    peer_take(busy, "1", "behind");
    peer_expect_quiet(busy);

    interrupt(broker, busy, WIRE_UNSUBSCRIBE, other);
    peer_expect_reply(busy, WIRE_UNSUBACK, 9);
    peer_expect_reply(busy, WIRE_PUBACK, 1);
    peer_take(busy, scratch_printf("%d", FILTERS), "last");
    peer_expect_quiet(busy);
    process_stop(broker);
}

Test(slices, a_client_may_vanish_in_the_middle_of_a_long_subscribe)
{
    struct process *broker = stage_start(9, WORDS("--threads", "1"));
    struct peer *busy = resume(broker, "busy");
    struct peer *successor = peer_on(tcp_connect(broker->port), WIRE_MQTT_5);
    usage_await_idle(broker);
    process_pause(broker);
    send_many_filters(busy, WIRE_SUBSCRIBE);
    peer_send(busy, scratch_printf("32 <%d> 00 01 [] 'behind'", FILTERS));
    tcp_await_sent(busy->fd);
    peer_send_connect(successor, (struct wire_connect){.id = "busy", .keep_session = true});
    process_resume(broker);
    peer_await_connack(successor);
    peer_take(successor, scratch_printf("%d", FILTERS), "behind");
    process_stop(broker);
}

Test(slices, a_burst_to_many_sessions_gives_way)
{
    enum {
        SESSIONS = 200,
        MESSAGES = 1000,
    };
    struct process *broker =
        stage_start(9, WORDS("--threads", "1", "--data-dir", scratch_folder()));
    leave_sessions(broker, SESSIONS, "news");
    struct peer *publisher = visit(broker);
    struct peer *other = visit(broker);
    usage_await_idle(broker);
    process_pause(broker);
    send_burst(publisher, sized("news", 1, ""), MESSAGES);
    tcp_await_sent(publisher->fd);
    send_burst(other, sized("news", 2, ""), 1);
    tcp_await_sent(other->fd);
    process_resume(broker);
    cr_assert_eq(count_accepted(publisher, MESSAGES), MESSAGES);

    struct peer *reader = resume(broker, "away-0");
    size_t ahead = 0;
    while (peer_acknowledge(reader, peer_receive(reader))->length == 1)
        ahead++;
    cr_assert_lt(ahead, MESSAGES);
    process_stop(broker);
}

#include "steps.h"

#include <string.h>

struct peer *visit(const struct process *broker)
{
    return peer_connect(broker->port, (struct wire_connect){0});
}

static struct wire_connect lasting(const char *id)
{
    return (struct wire_connect){
        .id = id, .keep_session = true, .properties = notation_properties("session-expiry=86400")};
}

struct peer *resume(const struct process *broker, const char *id)
{
    return peer_connect(broker->port, lasting(id));
}

/* All at once, so that they share the store's syncs. */
void leave_sessions(const struct process *broker, size_t count, const char *filter)
{
    struct peer **peers = scratch_allocate(count * sizeof(struct peer *));
    for (size_t i = 0; i < count; i++) {
        peers[i] = peer_on(tcp_connect(broker->port), WIRE_MQTT_5);
        peer_send_connect(peers[i], lasting(scratch_printf("away-%zu", i)));
        peer_send(peers[i], scratch_printf("82 00 01 [] <%s> 01", filter));
        peer_send(peers[i], "e0");
    }
    for (size_t i = 0; i < count; i++) {
        cr_assert_eq(peer_await_connack(peers[i])->code, 0);
        cr_assert_eq(peer_expect_reply(peers[i], WIRE_SUBACK, 1)->code, 1);
        cr_assert_null(peer_try_reply(peers[i]));
        peer_drop(peers[i]);
    }
}

uint8_t knock(const struct process *broker)
{
    struct peer *peer = peer_on(tcp_connect(broker->port), WIRE_MQTT_5);
    peer_send_connect(peer, (struct wire_connect){0});
    const uint8_t code = peer_await_connack(peer)->code;
    peer_drop(peer);
    return code;
}

struct wire_message sized(const char *topic, size_t length, const char *properties)
{
    return (struct wire_message){.topic = topic,
                                 .payload = memset(scratch_allocate(length + 1), 'x', length),
                                 .qos = 1,
                                 .properties = notation_properties(properties)};
}

void send_burst(struct peer *peer, struct wire_message message, size_t count)
{
    peer->batching = true;
    for (size_t i = 1; i <= count; i++) {
        peer->batching = i < count;
        peer_send_publish(peer, message);
    }
}

size_t count_accepted(struct peer *peer, size_t count)
{
    size_t accepted = 0;
    for (; count > 0; count--) {
        const struct received *answer = peer_try_reply(peer);
        cr_assert(answer != NULL && answer->type == WIRE_PUBACK);
        accepted += answer->code < WIRE_FIRST_FAILURE_CODE;
    }
    return accepted;
}

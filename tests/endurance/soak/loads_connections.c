/* Loads of connections that do not finish what they start. The figures in the comments are for a
 * limit of 64 MiB. */
#include "soak/loads.h"

#include <sys/socket.h>
#include <unistd.h>

enum {
    LINGER_MS = 1000, /* how long a load keeps its connections, once it has made them all */
    MOST_CONNECTIONS = 8000,
};

static size_t one_connection_for_each(size_t bytes_of_the_limit)
{
    size_t count = world->limit / bytes_of_the_limit;
    if (count > MOST_CONNECTIONS)
        count = MOST_CONNECTIONS;
    while (!tcp_make_room(2 * count))
        count /= 2;
    return count;
}

static int open_websocket(void)
{
    const int fd = crowd_socket(world->ws_port, false);
    char answer[KIB];
    tcp_send_text(fd, "GET / HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\n"
                      "Connection: Upgrade\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
                      "Sec-WebSocket-Protocol: mqtt\r\nSec-WebSocket-Version: 13\r\n\r\n");
    tcp_receive_some(fd, answer, sizeof answer);
    return fd;
}

/* 8,000 connections stop in the middle of a CONNECT, some of them inside a WebSocket frame. */
void load_half_connects(struct random *random)
{
    struct wire plain = {0};
    struct wire framed = {0};
    wire_put_connect(&plain, (struct wire_connect){.id = crowd_filling(62 * (size_t)KIB)});
    wire_put_hex(&framed, "82 fe ff ff 00 00 00 00"); /* binary, 65,535 bytes, a mask of zeros */
    wire_put_bytes(&framed, plain.bytes, plain.length);
    for (size_t left = one_connection_for_each(8 * (size_t)KIB); left > 0; left--) {
        if (random_below(random, 50) == 0)
            tcp_try_send(open_websocket(), framed.bytes, framed.length - 1);
        else
            tcp_try_send(crowd_socket(world->port, false), plain.bytes, plain.length - 1);
    }
    deadline_sleep_ms(LINGER_MS);
}

/* Each of `count` connections sends a CONNECT and then these bytes, and reads nothing. */
static void send_and_stay(size_t count, const struct wire *bytes)
{
    struct wire connect = {0};
    wire_put_connect(&connect, (struct wire_connect){.level = WIRE_MQTT_5});
    for (; count > 0; count--) {
        const int fd = crowd_socket(world->port, true);
        tcp_try_send(fd, connect.bytes, connect.length);
        tcp_try_send(fd, bytes->bytes, bytes->length);
    }
}

/* 128 clients stop just before the end of a PUBLISH of 2 MiB. */
void load_half_publishes(struct random *random)
{
    (void)random;
    struct wire wire = {0};
    wire_put_publish(&wire, (struct wire_message){.topic = "half",
                                                  .payload = crowd_filling(2 * (size_t)MIB),
                                                  .properties = notation_properties("")});
    wire.length--;
    send_and_stay(one_connection_for_each(MIB / 2), &wire);
    deadline_sleep_ms(LINGER_MS);
}

/* 64 clients give each of their topic aliases a name of 60 KiB. */
void load_aliases(struct random *random)
{
    (void)random;
    struct wire wire = {0};
    for (unsigned alias = 1; alias <= 64; alias++) {
        const char *property = scratch_printf("topic-alias=%u", alias);
        wire_put_publish(&wire, (struct wire_message){.topic = crowd_filling(60 * (size_t)KIB),
                                                      .properties = notation_properties(property)});
    }
    send_and_stay(one_connection_for_each(MIB), &wire);
    deadline_sleep_ms(LINGER_MS);
}

/* 512 subscribers read nothing, while small messages fill their sockets and then our queues. */
void load_deaf_subscribers(struct random *random)
{
    (void)random;
    struct wire wire = {0};
    notation_put_packet(&wire, WIRE_MQTT_5, "82 00 01 [] <noise> 00");
    send_and_stay(one_connection_for_each(128 * (size_t)KIB), &wire);
    struct peer *peer = crowd_join(NULL, "");
    const struct wire_message noise = {.topic = "noise", .payload = crowd_filling(400)};
    for (size_t batch = 0; batch < 100 && !peer->closed; batch++) {
        for (size_t i = 0; i < 100; i++)
            peer_send_publish(peer, noise);
        crowd_publish(peer, noise, 1);
    }
    deadline_sleep_ms(LINGER_MS);
}

/* 16 clients keep asking, and read none of the answers. */
void load_unread_replies(struct random *random)
{
    (void)random;
    enum {
        ASKERS = 16,
        FILTERS = 20000,
    };
    struct wire body = {0};
    struct wire request = {0};
    wire_put_hex(&body, "00 01 00");
    for (size_t i = 0; i < FILTERS; i++)
        wire_put_string(&body, "a");
    wire_put_packet(&request, WIRE_UNSUBSCRIBE, &body);

    struct peer *askers[ASKERS];
    for (size_t i = 0; i < ASKERS; i++)
        askers[i] = crowd_join(NULL, "");
    size_t sent[ASKERS] = {0};
    for (const int64_t end = deadline_now_ms() + 3 * (int64_t)LINGER_MS; deadline_now_ms() < end;) {
        for (size_t i = 0; i < ASKERS; i++) {
            const size_t start = sent[i] % request.length;
            const ssize_t count =
                send(askers[i]->fd, request.bytes + start, request.length - start, MSG_NOSIGNAL);
            sent[i] += count > 0 ? (size_t)count : 0;
        }
        deadline_sleep_ms(2);
    }
}

/* 2,000 clients bring a wrong password and a large will, and leave without waiting for
 * the answer. */
void load_logins(struct random *random)
{
    (void)random;
    struct wire wire = {0};
    wire_put_connect(&wire,
                     (struct wire_connect){.user = SOAK_USER,
                                           .password = "wrong",
                                           .will = {"wills", crowd_filling(60 * (size_t)KIB)}});
    for (size_t left = one_connection_for_each(32 * (size_t)KIB); left > 0; left--)
        tcp_try_send(crowd_socket(world->port, false), wire.bytes, wire.length);
}

/* New, well-behaved clients. Only acknowledged data is a reason to refuse them. */
void load_visitors(struct random *random)
{
    (void)random;
    while (!world->is_calm) {
        const int page = tcp_connect(world->http_port);
        tcp_send_text(page, "GET /api/clients HTTP/1.1\r\nHost: localhost\r\n"
                            "Connection: close\r\n\r\n");
        scratch_free(tcp_receive_all(page, NULL));
        close(page);
        if (!world->may_fill_memory) {
            struct peer *peer = peer_connect(world->port, (struct wire_connect){0});
            peer_subscribe(peer, "visitor", 1);
            peer_publish(peer, "visitor", "hello", 1);
            peer_take(peer, "visitor", "hello");
            peer_disconnect(peer);
        }
        deadline_sleep_ms(200);
    }
}

/* Sends append to `output`. Reads append to `input`, from which whole packets are taken. */
#include "harness/peer.h"

#include "harness/deadline.h"
#include "harness/fail.h"
#include "harness/scratch.h"
#include "harness/tcp.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_BYTES = 64 * 1024,
};

static _Noreturn void fail(const struct peer *peer, const char *problem)
{
    harness_fail("client \"%.40s\" (level %d): %s", peer->name, peer->level, problem);
}

static const char *name_packet(uint8_t first_byte, uint16_t id)
{
    static const char *const names[] = {"packet type 0", "CONNECT",  "CONNACK",     "PUBLISH",
                                        "PUBACK",        "PUBREC",   "PUBREL",      "PUBCOMP",
                                        "SUBSCRIBE",     "SUBACK",   "UNSUBSCRIBE", "UNSUBACK",
                                        "PINGREQ",       "PINGRESP", "DISCONNECT",  "AUTH"};
    const char *name = names[first_byte >> 4];
    return id ? scratch_printf("%s with id %u", name, id) : name;
}

static const char *describe(const struct received *packet)
{
    if (!packet)
        return "the end of the connection";
    if (packet->type == WIRE_PUBLISH)
        return scratch_printf("\"%.60s\" on %.60s", packet->payload, packet->topic);
    return scratch_printf("%s, code %02x [%s]", name_packet(packet->type, packet->id), packet->code,
                          packet->properties);
}

static _Noreturn void fail_expecting(const struct peer *peer, const char *expected,
                                     const struct received *packet)
{
    fail(peer, scratch_printf("expected %s, but got %s", expected, describe(packet)));
}

static void enqueue(struct received_queue *queue, struct received *packet)
{
    *(queue->count++ ? &queue->last->next : &queue->first) = packet;
    queue->last = packet;
}

/* How many more bytes the first packet in the input is known to need; 0 if all of it is there. */
static size_t missing_bytes(const struct peer *peer)
{
    struct wire rest = peer->input;
    size_t header = 1;
    while (header < wire_left(&rest) && rest.bytes[rest.taken + header] >= 128)
        header++;
    if (header >= wire_left(&rest))
        return header + 1 - wire_left(&rest);
    if (header > 1 && rest.bytes[rest.taken + header] == 0)
        fail(peer, "the server padded a remaining length [MQTT-1.5.5-1]");
    wire_take_byte(&rest);
    size_t length = wire_take_varint(&rest);
    return length > wire_left(&rest) ? length - wire_left(&rest) : 0;
}

static struct wire_packet take_packet(struct wire *input)
{
    uint8_t first_byte = wire_take_byte(input);
    size_t length = wire_take_varint(input);
    struct wire body = {.bytes = scratch_allocate(length + 1), .length = length};
    memcpy(body.bytes, wire_take_bytes(input, length), length);
    return (struct wire_packet){first_byte, body};
}

static void forget_taken(struct wire *wire)
{
    if (wire->taken == 0 || wire->taken < wire_left(wire))
        return;
    memmove(wire->bytes, wire->bytes + wire->taken, wire_left(wire));
    wire->length -= wire->taken;
    wire->taken = 0;
}

static void read_up_to(struct peer *peer, size_t limit)
{
    uint8_t chunk[READ_BYTES];
    size_t count = tcp_receive_some(peer->fd, chunk, limit < sizeof chunk ? limit : sizeof chunk);
    peer->closed = count == 0;
    forget_taken(&peer->input);
    wire_put_bytes(&peer->input, chunk, count);
}

static void read_ahead(struct peer *peer)
{
    read_up_to(peer, READ_BYTES);
    while (missing_bytes(peer) == 0) {
        struct wire_packet raw = take_packet(&peer->input);
        struct received *packet = audit_packet(&peer->audit, raw.first_byte, raw.body);
        enqueue(packet->type == WIRE_PUBLISH ? &peer->messages : &peer->replies, packet);
    }
}

bool peer_try_raw_packet(struct peer *peer, struct wire_packet *packet)
{
    for (size_t missing; (missing = missing_bytes(peer)) > 0;) {
        read_up_to(peer, missing);
        if (peer->closed && wire_left(&peer->input) > 0)
            fail(peer, "the server closed the connection in the middle of a packet");
        if (peer->closed)
            return false;
    }
    *packet = take_packet(&peer->input);
    return true;
}

/* What cannot be sent to a server that has closed is dropped: the test sees the close as input. */
static void write_some(struct peer *peer)
{
    struct wire *output = &peer->output;
    ssize_t count = send(peer->fd, output->bytes + output->taken, wire_left(output), MSG_NOSIGNAL);
    if (count < 0 && (errno == EPIPE || errno == ECONNRESET))
        output->taken = output->length;
    else if (count >= 0 || errno != EAGAIN)
        output->taken += (size_t)harness_must(count, "send");
    forget_taken(output);
}

void peer_exchange(struct peer *peer, int milliseconds)
{
    if (peer->closed)
        return;
    struct pollfd watch = {.fd = peer->fd, .events = POLLIN};
    if (wire_left(&peer->output) > 0)
        watch.events |= POLLOUT;
    if (poll(&watch, 1, milliseconds) < 0 && errno != EINTR)
        harness_must(-1, "poll");
    if (watch.revents & POLLOUT)
        write_some(peer);
    if (watch.revents & ~POLLOUT)
        read_ahead(peer);
}

static void flush(struct peer *peer)
{
    if (peer->in_lock_step) {
        tcp_send(peer->fd, peer->output.bytes, peer->output.length);
        peer->output.length = 0;
    }
    while (!peer->batching && wire_left(&peer->output) > 0) {
        tcp_await(peer->fd, POLLOUT, "the server to read");
        write_some(peer);
    }
}

/* In lock step, a wait that names what it expects comes before the read, for a clearer failure. */
static bool must_wait(const struct peer *peer)
{
    return peer->in_lock_step && wire_left(&peer->input) == 0 && !tcp_readable_within(peer->fd, 0);
}

static void await_packet(const struct peer *peer, const char *expected)
{
    char *what = scratch_printf("%s at client \"%.40s\": nothing came", expected, peer->name);
    tcp_await(peer->fd, POLLIN, what);
    scratch_free(what);
}

static const struct received *dequeue(struct peer *peer, struct received_queue *queue)
{
    if (peer->in_lock_step) {
        struct wire_packet raw;
        bool came = peer_try_raw_packet(peer, &raw);
        return came ? audit_packet(&peer->audit, raw.first_byte, raw.body) : NULL;
    }
    for (struct deadline deadline = deadline_start(); queue->count == 0 && !peer->closed;) {
        if (deadline_left_ms(deadline) == 0)
            fail(peer, queue == &peer->messages ? "no message came" : "no reply came");
        peer_exchange(peer, deadline_left_ms(deadline));
    }
    if (queue->count == 0)
        return NULL;
    const struct received *packet = queue->first;
    queue->first = packet->next;
    queue->count--;
    return packet;
}

static uint16_t next_id(struct peer *peer)
{
    peer->last_id = (uint16_t)(peer->last_id % UINT16_MAX + 1);
    return peer->last_id;
}

static const struct wire *at_level(const struct peer *peer, const struct wire *properties)
{
    static const struct wire none;
    if (peer->level != WIRE_MQTT_5)
        return NULL;
    return properties ? properties : &none;
}

struct peer *peer_on(int fd, enum wire_level level)
{
    struct peer *peer = scratch_allocate(sizeof *peer);
    peer->fd = fd;
    peer->level = level;
    peer->name = "";
    audit_start(&peer->audit, level, NULL);
    return peer;
}

struct peer *peer_connect(uint16_t port, struct wire_connect connect)
{
    struct peer *peer = peer_on(tcp_connect(port), connect.level ? connect.level : WIRE_MQTT_5);
    peer_send_connect(peer, connect);
    if (peer_await_connack(peer)->code != 0)
        fail_expecting(peer, "to be accepted", peer->connack);
    return peer;
}

void peer_send_connect(struct peer *peer, struct wire_connect connect)
{
    connect.level = peer->level;
    peer->name = connect.id ? connect.id : "";
    audit_start(&peer->audit, peer->level, connect.properties);
    wire_put_connect(&peer->output, connect);
    flush(peer);
}

const struct received *peer_await_connack(struct peer *peer)
{
    peer->connack = peer_expect_reply(peer, WIRE_CONNACK, 0);
    return peer->connack;
}

void peer_send(struct peer *peer, const char *notation)
{
    notation_put_packet(&peer->output, peer->level, notation);
    flush(peer);
}

void peer_send_ack(struct peer *peer, enum wire_type type, uint16_t id, uint8_t reason)
{
    struct wire body = {0};
    wire_put_u16(&body, id);
    if (reason != 0 && peer->level == WIRE_MQTT_5)
        wire_put_byte(&body, reason);
    if (type == WIRE_PUBACK || type == WIRE_PUBCOMP ||
        (type == WIRE_PUBREC && reason >= WIRE_FIRST_FAILURE_CODE))
        audit_release(&peer->audit, id);
    wire_put_packet(&peer->output, (uint8_t)type, &body);
    flush(peer);
}

uint16_t peer_send_publish(struct peer *peer, struct wire_message message)
{
    if (message.qos > 0 && message.id == 0)
        message.id = next_id(peer);
    message.properties = at_level(peer, message.properties);
    wire_put_publish(&peer->output, message);
    flush(peer);
    return message.id;
}

uint8_t peer_try_publish(struct peer *peer, struct wire_message message)
{
    uint16_t id = peer_send_publish(peer, message);
    if (message.qos == 0)
        return 0;
    uint8_t code = peer_expect_reply(peer, message.qos == 1 ? WIRE_PUBACK : WIRE_PUBREC, id)->code;
    if (message.qos == 1 || code >= WIRE_FIRST_FAILURE_CODE)
        return code;
    peer_send_ack(peer, WIRE_PUBREL, id, 0);
    return peer_expect_reply(peer, WIRE_PUBCOMP, id)->code;
}

void peer_publish_message(struct peer *peer, struct wire_message message)
{
    uint8_t code = peer_try_publish(peer, message);
    if (code >= WIRE_FIRST_FAILURE_CODE)
        fail(peer, scratch_printf("a publish to %.60s got code %02x", message.topic, code));
}

void peer_publish(struct peer *peer, const char *topic, const char *text, uint8_t qos)
{
    peer_publish_message(peer, (struct wire_message){.topic = topic, .payload = text, .qos = qos});
}

uint8_t peer_try_subscribe(struct peer *peer, const char *filter, uint8_t options,
                           const char *properties)
{
    wire_put_subscribe(&peer->output, next_id(peer), filter, options,
                       at_level(peer, properties ? notation_properties(properties) : NULL));
    flush(peer);
    return peer_expect_reply(peer, WIRE_SUBACK, peer->last_id)->code;
}

void peer_subscribe(struct peer *peer, const char *filter, uint8_t options)
{
    uint8_t code = peer_try_subscribe(peer, filter, options, NULL);
    if (code != (options & 3))
        fail(peer, scratch_printf("a subscription to %.60s got code %02x", filter, code));
}

uint8_t peer_unsubscribe(struct peer *peer, const char *filter)
{
    wire_put_unsubscribe(&peer->output, next_id(peer), filter, at_level(peer, NULL));
    flush(peer);
    return peer_expect_reply(peer, WIRE_UNSUBACK, peer->last_id)->code;
}

const struct received *peer_try_reply(struct peer *peer)
{
    return dequeue(peer, &peer->replies);
}

const struct received *peer_expect_reply(struct peer *peer, enum wire_type type, uint16_t id)
{
    if (must_wait(peer))
        await_packet(peer, name_packet(type, id));
    const struct received *reply = peer_try_reply(peer);
    if (!reply || reply->type != type || reply->id != id)
        fail_expecting(peer, name_packet(type, id), reply);
    return reply;
}

const struct received *peer_receive(struct peer *peer)
{
    if (must_wait(peer))
        await_packet(peer, "a message");
    const struct received *message = dequeue(peer, &peer->messages);
    if (!message)
        fail_expecting(peer, "a message", peer_try_reply(peer));
    if (message->type != WIRE_PUBLISH)
        fail_expecting(peer, "a message", message);
    return message;
}

const struct received *peer_expect(struct peer *peer, const char *topic, const char *text)
{
    if (must_wait(peer))
        await_packet(peer, scratch_printf("\"%.60s\" on %.60s", text, topic));
    const struct received *message = peer_receive(peer);
    if (strcmp(message->topic, topic) != 0 || message->length != strlen(text) ||
        strcmp(message->payload, text) != 0)
        fail_expecting(peer, scratch_printf("\"%.60s\" on %.60s", text, topic), message);
    return message;
}

const struct received *peer_acknowledge(struct peer *peer, const struct received *message)
{
    if (message->qos == 1)
        peer_send_ack(peer, WIRE_PUBACK, message->id, 0);
    if (message->qos == 2) {
        peer_send_ack(peer, WIRE_PUBREC, message->id, 0);
        peer_expect_reply(peer, WIRE_PUBREL, message->id);
        peer_send_ack(peer, WIRE_PUBCOMP, message->id, 0);
    }
    return message;
}

const struct received *peer_take(struct peer *peer, const char *topic, const char *text)
{
    return peer_acknowledge(peer, peer_expect(peer, topic, text));
}

void peer_ping(struct peer *peer)
{
    peer_send(peer, "c0");
    peer_expect_reply(peer, WIRE_PINGRESP, 0);
}

/* Twice, because a message may follow the first PINGRESP within the same write. */
void peer_expect_quiet(struct peer *peer)
{
    peer_ping(peer);
    peer_ping(peer);
    if (peer->messages.count > 0)
        fail_expecting(peer, "no message", peer->messages.first);
}

static void await_close(struct peer *peer)
{
    if (must_wait(peer))
        await_packet(peer, "the end of the connection");
    const struct received *reply = peer_try_reply(peer);
    if (reply)
        fail_expecting(peer, "the end of the connection", reply);
    peer_drop(peer);
}

const struct received *peer_expect_closed(struct peer *peer, uint8_t reason)
{
    const struct received *farewell = NULL;
    if (peer->level == WIRE_MQTT_5 && peer->audit.greeted &&
        !(peer->connack && peer->connack->code))
        farewell = peer_expect_reply(peer, WIRE_DISCONNECT, 0);
    if (farewell && farewell->code != reason)
        fail_expecting(peer, scratch_printf("a DISCONNECT with code %02x", reason), farewell);
    await_close(peer);
    return farewell;
}

void peer_disconnect_with(struct peer *peer, const char *notation)
{
    peer_send(peer, notation);
    await_close(peer);
}

void peer_disconnect(struct peer *peer)
{
    peer_disconnect_with(peer, "e0");
}

void peer_drop(struct peer *peer)
{
    if (peer->fd >= 0)
        close(peer->fd);
    peer->fd = -1;
    peer->closed = true;
}

void peer_hang_up(struct peer *peer)
{
    tcp_half_close(peer->fd);
    while (peer_try_reply(peer))
        continue;
    peer_drop(peer);
}

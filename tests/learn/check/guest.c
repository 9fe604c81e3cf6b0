/* A failure here says what was expected and what came. The marker adds the server's side. */
#include "learn/check/check.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 64 * 1024,
    PATTERN_PERIOD = 23, /* a prime, so that the loss of a buffer's worth of bytes shows */
    CONTEXT_BYTES = 20,
    STALL_MS = 50
};

struct guest guest_connect(const char *name)
{
    story_add("%s connects.", name);
    struct guest guest = {name, tcp_connect_narrow(server_port())};
    verdict_note_guest(guest);
    return guest;
}

static void send_bytes(struct guest guest, const void *bytes, size_t length)
{
    if (!tcp_try_send(guest.fd, bytes, length))
        harness_fail("Your server closed the connection while %s was sending.", guest.name);
}

void guest_say(struct guest guest, const char *text)
{
    story_add("%s sends \"%s\".", guest.name, text);
    send_bytes(guest, text, strlen(text));
}

void guest_hear(struct guest guest, const char *text)
{
    struct wire wire = {0};
    wire_put_bytes(&wire, text, strlen(text));
    guest_expect_wire(guest, scratch_printf("\"%s\"", text), &wire, NULL);
    uint8_t surplus[2 * CONTEXT_BYTES];
    ssize_t count = recv(guest.fd, surplus, sizeof surplus, MSG_PEEK);
    if (count > 0)
        harness_fail("Behind \"%s\", %s received bytes that it had not sent: %s", text, guest.name,
                     wire_show(surplus, (size_t)count));
}

void guest_echo(struct guest guest, const char *text)
{
    guest_say(guest, text);
    guest_hear(guest, text);
}

void guest_send_wire(struct guest guest, const char *what, const struct wire *wire)
{
    story_add("%s sends %s: %s", guest.name, what, wire_show(wire->bytes, wire->length));
    send_bytes(guest, wire->bytes, wire->length);
}

void guest_send(struct guest guest, const char *what, const char *hex)
{
    struct wire wire = {0};
    wire_put_hex(&wire, hex);
    guest_send_wire(guest, what, &wire);
}

void guest_expect(struct guest guest, const char *what, const char *hex)
{
    struct wire wire = {0};
    wire_put_hex(&wire, hex);
    guest_expect_wire(guest, what, &wire, NULL);
}

/* Both sets of bytes, from a little before the place where they part. */
static const char *compare(const struct wire *expected, const uint8_t *came, size_t length,
                           size_t place)
{
    size_t from = place > CONTEXT_BYTES ? place - CONTEXT_BYTES : 0;
    const char *heading =
        from ? scratch_printf("  after the first %zu of %zu bytes,\n", from, expected->length) : "";
    return scratch_printf("%s  expected %s\n  received %s", heading,
                          wire_show(expected->bytes + from, expected->length - from),
                          length ? wire_show(came + from, length - from) : "nothing");
}

/* Bytes that begin with a short PUBLISH are hard to read, since its fields run together. */
static const char *name_publish(const uint8_t *bytes, size_t length)
{
    if (length < 4 || (bytes[0] & 0xf0) != WIRE_PUBLISH || bytes[1] > 0x7f || bytes[2] != 0)
        return "";
    int qos = bytes[0] >> 1 & 3, topic = bytes[3];
    int payload = 4 + topic + (qos ? 2 : 0), end = 2 + bytes[1];
    if (payload > end || (size_t)end > length)
        return "";
    return scratch_printf("\nWhat came is a PUBLISH of \"%.*s\" to %.*s at QoS %d%s%s.",
                          end - payload, (const char *)bytes + payload, topic,
                          (const char *)bytes + 4, qos, bytes[0] & 1 ? " with RETAIN" : "",
                          bytes[0] & 8 ? " with DUP" : "");
}

const uint8_t *guest_expect_wire(struct guest guest, const char *what, const struct wire *wire,
                                 const uint8_t *free_bits)
{
    uint8_t *came = scratch_allocate(wire->length + 2 * CONTEXT_BYTES);
    for (size_t length = 0, sound = 0; length < wire->length;) {
        if (!tcp_readable_within(guest.fd, 0))
            tcp_await(guest.fd, POLLIN,
                      scratch_printf("%s to receive %s.\n%s", guest.name, what,
                                     compare(wire, came, length, length)));
        size_t count = tcp_receive_some(guest.fd, came + length, wire->length - length);
        if (count == 0)
            harness_fail("The connection was closed before %s had received %s.\n%s", guest.name,
                         what, compare(wire, came, length, length));
        length += count;
        while (sound < length &&
               !((came[sound] ^ wire->bytes[sound]) & ~(free_bits ? free_bits[sound] : 0)))
            sound++;
        if (sound == length)
            continue;
        if (tcp_readable_within(guest.fd, 0))
            length += tcp_receive_some(guest.fd, came + length, 2 * CONTEXT_BYTES);
        harness_fail(
            "%s should have received %s.\nThe first difference is in byte number %zu.\n%s%s",
            guest.name, what, sound + 1, compare(wire, came, length, sound),
            name_publish(came, length));
    }
    story_add("%s receives %s.", guest.name, what);
    return came;
}

/* Returns CHUNK_BYTES of the pattern, as it goes on from this place. */
static const uint8_t *pattern_at(size_t place)
{
    static uint8_t pattern[CHUNK_BYTES + PATTERN_PERIOD];
    if (pattern[0] == 0) {
        for (size_t i = 0; i < sizeof pattern; i++)
            pattern[i] = (uint8_t)('a' + i % PATTERN_PERIOD);
    }
    return pattern + place % PATTERN_PERIOD;
}

static size_t next_chunk(size_t done, size_t total)
{
    return total - done < CHUNK_BYTES ? total - done : CHUNK_BYTES;
}

size_t guest_flood(struct guest guest, size_t most)
{
    story_add("%s sends up to %zu bytes, and reads nothing meanwhile.", guest.name, most);
    struct pollfd watch = {.fd = guest.fd, .events = POLLOUT};
    size_t sent = 0;
    while (sent < most) {
        if (poll(&watch, 1, STALL_MS) == 0) {
            server_await_asleep();
            if (poll(&watch, 1, STALL_MS) == 0)
                break;
        }
        if (watch.revents & (POLLERR | POLLHUP))
            harness_fail("Your server closed the connection after %zu of those bytes.", sent);
        sent += tcp_send_some(guest.fd, pattern_at(sent), next_chunk(sent, most));
    }
    return sent;
}

void guest_expect_flood(struct guest guest, size_t length)
{
    struct wire wire = {0};
    while (wire.length < length)
        wire_put_bytes(&wire, pattern_at(wire.length), next_chunk(wire.length, length));
    guest_expect_wire(guest, scratch_printf("the echo of all %zu bytes", length), &wire, NULL);
}

void guest_expect_closed(struct guest guest)
{
    tcp_await(guest.fd, POLLIN,
              scratch_printf("your server to close %s's connection.", guest.name));
    uint8_t extra[2 * CONTEXT_BYTES];
    size_t count = tcp_receive_some(guest.fd, extra, sizeof extra);
    if (count > 0)
        harness_fail("Your server should have closed %s's connection, but it sent %s.", guest.name,
                     wire_show(extra, count));
    story_add("Your server closes %s's connection.", guest.name);
    close(guest.fd);
}

void guest_half_close(struct guest guest)
{
    story_add("%s says that it will send no more, and goes on listening.", guest.name);
    tcp_half_close(guest.fd);
}

void guest_leave(struct guest guest)
{
    story_add("%s closes its connection.", guest.name);
    close(guest.fd);
}

void guest_reset(struct guest guest)
{
    story_add("%s breaks its connection off with a reset.", guest.name);
    tcp_reset(guest.fd);
}

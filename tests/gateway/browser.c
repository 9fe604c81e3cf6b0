#include "browser.h"

#include <criterion/criterion.h>
#include <string.h>

const char *browser_request(const char *host, const char *fields)
{
    return scratch_printf("GET /mqtt HTTP/1.1\r\nHost: %s\r\nUpgrade: websocket\r\n"
                          "Connection: Upgrade\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n"
                          "Sec-WebSocket-Protocol: mqtt\r\nSec-WebSocket-Version: 13\r\n%s\r\n",
                          host, fields);
}

const char *browser_receive_head(int fd)
{
    enum {
        LONGEST = 1000
    };
    char *head = scratch_allocate(LONGEST + 1);
    for (size_t length = 0; length < LONGEST && strstr(head, "\r\n\r\n") == NULL; length++)
        tcp_receive(fd, head + length, 1);
    return head;
}

int browser_open(int fd)
{
    tcp_send_text(fd, browser_request("127.0.0.1", ""));
    const char *head = browser_receive_head(fd);
    cr_assert(strstr(head, "HTTP/1.1 101 ") == head, "%s", head);
    return fd;
}

void browser_put_frame(struct wire *wire, uint8_t first_byte, const void *payload, size_t length)
{
    static const uint8_t mask[] = {0x37, 0xfa, 0x21, 0x3d};
    wire_put_byte(wire, first_byte);
    if (length < 126) {
        wire_put_byte(wire, (uint8_t)(0x80 | length));
    } else if (length < 65536) {
        wire_put_byte(wire, 0xfe);
        wire_put_u16(wire, (uint16_t)length);
    } else {
        wire_put_hex(wire, "ff 00 00 00 00");
        wire_put_u32(wire, (uint32_t)length);
    }
    wire_put_bytes(wire, mask, sizeof mask);
    for (size_t i = 0; i < length; i++)
        wire_put_byte(wire, ((const uint8_t *)payload)[i] ^ mask[i % 4]);
}

void browser_send(int fd, uint8_t first_byte, const void *payload, size_t length)
{
    struct wire frame = {0};
    browser_put_frame(&frame, first_byte, payload, length);
    tcp_send(fd, frame.bytes, frame.length);
    wire_free(&frame);
}

void browser_send_wire(int fd, struct wire *wire)
{
    browser_send(fd, BROWSER_BINARY, wire->bytes, wire->length);
    wire_free(wire);
}

struct wire_packet browser_receive(int fd)
{
    uint8_t header[10];
    tcp_receive(fd, header, 2);
    cr_assert_lt(header[1], 0x80, "a server must not mask");
    size_t length = header[1];
    if (length >= 126) {
        const size_t extra = length == 126 ? 2 : 8;
        tcp_receive(fd, header + 2, extra);
        length = 0;
        for (size_t i = 0; i < extra; i++)
            length = length << 8 | header[2 + i];
        cr_assert_geq(length, extra == 2 ? 126 : 65536, "a length takes its shortest form");
    }
    struct wire_packet frame = {header[0], {scratch_allocate(length + 1), length, length, 0}};
    tcp_receive(fd, frame.body.bytes, length);
    return frame;
}

void browser_expect_wire(int fd, struct wire *wire)
{
    while (wire_left(wire) > 0) {
        const struct wire_packet frame = browser_receive(fd);
        const struct wire body = frame.body;
        cr_assert_eq(frame.first_byte, BROWSER_BINARY, "got frame %02x", frame.first_byte);
        cr_assert(memcmp(body.bytes, wire_take_bytes(wire, body.length), body.length) == 0,
                  "got %s", wire_show(body.bytes, body.length));
    }
    wire_free(wire);
}

void browser_expect_hex(int fd, const char *hex)
{
    struct wire wire = {0};
    wire_put_hex(&wire, hex);
    browser_expect_wire(fd, &wire);
}

void browser_expect_close(int fd, uint16_t status)
{
    struct wire_packet frame = browser_receive(fd);
    cr_assert_eq(frame.first_byte, BROWSER_CLOSE, "got frame %02x", frame.first_byte);
    const uint16_t given = wire_take_u16(&frame.body);
    cr_assert_eq(given, status, "closed with %u, not %u", given, status);
    tcp_expect_closed(fd);
}

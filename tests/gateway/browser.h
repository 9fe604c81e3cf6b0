/* A WebSocket client for tests, written from RFC 6455. It shares no code with the broker. */
#ifndef GATEWAY_BROWSER_H
#define GATEWAY_BROWSER_H

#include "harness/harness.h"

/* A frame's first byte. */
enum {
    BROWSER_FIRST_FRAGMENT = 0x02,
    BROWSER_MIDDLE_FRAGMENT = 0x00,
    BROWSER_LAST_FRAGMENT = 0x80,
    BROWSER_BINARY = 0x82,
    BROWSER_CLOSE = 0x88,
    BROWSER_PING = 0x89,
    BROWSER_PONG = 0x8a,
};

/* The request of RFC 6455, section 1.2, for this host, with these further lines. */
const char *browser_request(const char *host, const char *fields);

/* Receives the head of an HTTP answer, and not a byte more. */
const char *browser_receive_head(int fd);

/* Upgrades a connected socket, and returns it. */
int browser_open(int fd);

void browser_put_frame(struct wire *wire, uint8_t first_byte, const void *payload, size_t length);
void browser_send(int fd, uint8_t first_byte, const void *payload, size_t length);

/* Sends these bytes as one binary frame, and frees them. */
void browser_send_wire(int fd, struct wire *wire);

struct wire_packet browser_receive(int fd);

/* Fails unless the next binary frames, however they are cut, hold exactly these bytes. */
void browser_expect_wire(int fd, struct wire *wire);
void browser_expect_hex(int fd, const char *hex);

/* Fails unless a Close frame with this status comes next, and then the end of the connection. */
void browser_expect_close(int fd, uint16_t status);

#endif

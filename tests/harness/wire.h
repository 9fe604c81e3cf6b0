/* MQTT as bytes, written from the specification and sharing no code with the servers, so that one
 * mistake cannot sit on both sides of a test. Nothing is validated: a test may build a bad packet.
 *
 * Every put appends, so one wire can hold many packets. Where a function takes `properties`, NULL
 * gives the form of MQTT 3, and anything else that of MQTT 5 with those bytes as the properties. */
#ifndef HARNESS_WIRE_H
#define HARNESS_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A packet's first byte, with the flags that its type requires. */
enum wire_type {
    WIRE_CONNECT = 0x10,
    WIRE_CONNACK = 0x20,
    WIRE_PUBLISH = 0x30,
    WIRE_PUBACK = 0x40,
    WIRE_PUBREC = 0x50,
    WIRE_PUBREL = 0x62,
    WIRE_PUBCOMP = 0x70,
    WIRE_SUBSCRIBE = 0x82,
    WIRE_SUBACK = 0x90,
    WIRE_UNSUBSCRIBE = 0xa2,
    WIRE_UNSUBACK = 0xb0,
    WIRE_PINGREQ = 0xc0,
    WIRE_PINGRESP = 0xd0,
    WIRE_DISCONNECT = 0xe0,
    WIRE_AUTH = 0xf0,
};

enum wire_level {
    WIRE_MQTT_31 = 3,
    WIRE_MQTT_311 = 4,
    WIRE_MQTT_5 = 5
};

enum {
    WIRE_FIRST_FAILURE_CODE = 0x80 /* a reason code from here up reports a failure */
};

/* Bytes in scratch memory; start with {0}. Puts add at the end and takes consume from the front. */
struct wire {
    uint8_t *bytes;
    size_t length, capacity, taken;
};

/* A packet that was received. Its body has a NUL after it, so a payload can be read as a string. */
struct wire_packet {
    uint8_t first_byte;
    struct wire body;
};

struct wire_message {
    const char *topic;
    const void *payload;
    size_t length; /* when sending, 0 means that the payload is a string, or NULL */
    uint8_t qos;
    bool retain, dup;
    uint16_t id;
    const struct wire *properties;
};

/* What is left zero gives MQTT 3.1.1, an empty id, a clean session and no keep-alive. */
struct wire_connect {
    const char *id;
    enum wire_level level;
    bool keep_session;
    uint16_t keep_alive;
    const char *user, *password;
    struct wire_message will;      /* none without a topic */
    const struct wire *properties; /* for level 5; NULL is none */
};

void wire_free(struct wire *wire);

void wire_put_byte(struct wire *wire, uint8_t value);
void wire_put_u16(struct wire *wire, uint16_t value);
void wire_put_u32(struct wire *wire, uint32_t value);
void wire_put_varint(struct wire *wire, size_t value);
void wire_put_bytes(struct wire *wire, const void *bytes, size_t length);
void wire_put_string(struct wire *wire, const char *text);

/* Bytes written as in the specification's tables: "30 05 00 01 'a' 'hi'". */
void wire_put_hex(struct wire *wire, const char *text);

/* A fixed header and then `body`, which is freed. NULL is an empty body. */
void wire_put_packet(struct wire *wire, uint8_t first_byte, struct wire *body);

void wire_put_connect(struct wire *wire, struct wire_connect connect);
void wire_put_publish(struct wire *wire, struct wire_message message);
void wire_put_ack(struct wire *wire, enum wire_type type, uint16_t id);
void wire_put_subscribe(struct wire *wire, uint16_t id, const char *filter, uint8_t options,
                        const struct wire *properties);
void wire_put_unsubscribe(struct wire *wire, uint16_t id, const char *filter,
                          const struct wire *properties);

/* A take past the end fails the test. */
size_t wire_left(const struct wire *wire);
uint8_t wire_take_byte(struct wire *wire);
uint16_t wire_take_u16(struct wire *wire);
uint32_t wire_take_u32(struct wire *wire);
size_t wire_take_varint(struct wire *wire);
const uint8_t *wire_take_bytes(struct wire *wire, size_t length);
const char *wire_take_string(struct wire *wire);
struct wire *wire_take_properties(struct wire *wire);

/* The first few bytes in the notation of wire_put_hex, for a failure's message. */
const char *wire_show(const void *bytes, size_t length);

#endif

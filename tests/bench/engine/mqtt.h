/* The client's half of MQTT 3.1.1 and 5.0: bytes in, bytes out. It shares no code with the servers,
 * so that a mistake of theirs cannot cancel out here. */
#ifndef MQTT_H
#define MQTT_H

#include "base/bytes.h"

#include <stdbool.h>

/* The protocol levels, as CONNECT carries them. */
enum mqtt_version {
    MQTT_3_1_1 = 4,
    MQTT_5 = 5
};

enum mqtt_type {
    MQTT_CONNECT = 1,
    MQTT_CONNACK,
    MQTT_PUBLISH,
    MQTT_PUBACK,
    MQTT_PUBREC,
    MQTT_PUBREL,
    MQTT_PUBCOMP,
    MQTT_SUBSCRIBE,
    MQTT_SUBACK,
    MQTT_DISCONNECT = 14,
};

enum {
    MQTT_FIRST_ERROR_CODE = 0x80,
    MQTT_PACKET_IDS = 65535,
    MQTT_MAX_BODY = 4 << 20
};

/* These three point into the bytes that they were read from. */
struct mqtt_span {
    const uint8_t *data;
    size_t size;
};

struct mqtt_packet {
    enum mqtt_type type;
    unsigned flags;
    struct mqtt_span body;
};

struct mqtt_publish {
    struct mqtt_span topic;
    unsigned qos;
    bool retain; /* only when sending */
    uint16_t id;
    struct mqtt_span payload;
};

struct mqtt_connect {
    enum mqtt_version version;
    const char *client_id;
    bool stored; /* the session outlives the connection */
    uint16_t keep_alive;
    const char *will_topic; /* or NULL */
};

struct mqtt_connack {
    bool session_present;
    unsigned code;
    unsigned receive_maximum;
};

struct mqtt_span mqtt_text(const char *text);

void mqtt_put_connect(struct bytes *out, const struct mqtt_connect *connect);
void mqtt_put_subscribe(struct bytes *out, enum mqtt_version version, const char *const *filters,
                        size_t count, unsigned qos);
void mqtt_put_ack(struct bytes *out, enum mqtt_type type, uint16_t id);

/* Leaves publish->payload.size bytes for the caller to fill, and returns where. */
uint8_t *mqtt_put_publish(struct bytes *out, enum mqtt_version version,
                          const struct mqtt_publish *publish);

/* The size of the first packet in `input`, 0 if it is not all there yet, or -EPROTO. */
ptrdiff_t mqtt_frame(struct mqtt_span input, struct mqtt_packet *packet);

/* Each is false for a malformed packet. */
bool mqtt_read_publish(const struct mqtt_packet *packet, enum mqtt_version version,
                       struct mqtt_publish *publish);
bool mqtt_read_connack(const struct mqtt_packet *packet, enum mqtt_version version,
                       struct mqtt_connack *connack);
bool mqtt_read_suback(const struct mqtt_packet *packet, enum mqtt_version version,
                      struct mqtt_span *codes);
bool mqtt_read_ack(const struct mqtt_packet *packet, uint16_t *id, unsigned *code);

#endif

/* Packets in, bytes for a client out. No state, no allocation, no system calls. Each packet has a
 * function that measures it, and one that writes it where the caller has made that much room. */
#ifndef CODEC_ENCODE_H
#define CODEC_ENCODE_H

#include "codec/packet.h"

/* Any packet but a PUBLISH. The encoder leaves out the fields that the client's version lacks. */
struct control_packet {
    enum packet_type type;
    uint16_t id;
    uint8_t reason;
    bool session_present;
    struct span properties; /* as on the wire, without their length */
    struct span codes;      /* of a SUBACK or UNSUBACK */
};

struct publish_packet {
    struct span topic;
    struct span payload;
    struct span properties;                /* the publisher's; the broker's go after them */
    const struct identifiers *identifiers; /* may be NULL */
    uint32_t expiry_seconds;
    bool expires;
    uint16_t alias; /* 0: none */
    uint16_t id;
    uint8_t flags; /* the low half of the first byte */
};

size_t encode_control_size(const struct control_packet *packet, enum mqtt_version version);
void encode_control(const struct control_packet *packet, enum mqtt_version version, uint8_t *out);

size_t encode_publish_size(const struct publish_packet *packet, enum mqtt_version version);

/* Writes everything but the payload, so that a large payload need not be copied. Returns the offset
 * of the packet id. Most subscribers' copies differ only there, so the caller can encode the packet
 * once and change the id for each. */
size_t encode_publish_head(const struct publish_packet *packet, enum mqtt_version version,
                           uint8_t *out);

/* Whether a CONNACK of this version can give this reason. If not, the server just closes. */
bool encode_can_refuse(enum reason reason, enum mqtt_version version);

#endif

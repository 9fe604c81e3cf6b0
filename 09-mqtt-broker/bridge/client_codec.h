/* The packets that only a client writes, and those that only a client reads, in MQTT 3.1.1 and 5.
 * codec/ has the server's half. No state and no system calls. The caller frees each text. */
#ifndef BRIDGE_CLIENT_CODEC_H
#define BRIDGE_CLIENT_CODEC_H

#include "base/text.h"
#include "codec/packet.h"
#include "include/settings.h"

struct client_login {
    const char *client_id;
    const char *user; /* these two may be NULL */
    const char *password;
    bool clean_session; /* otherwise the session never expires */
};

/* A SUBSCRIBE or an UNSUBSCRIBE. Each filter is sent with `head` in front of it. */
struct client_subscription {
    const char *head;
    struct string_list filters;
    uint8_t options;     /* version 3.1.1 sends only the QoS */
    uint32_t identifier; /* 0: none */
};

/* What a server says in its CONNACK. Where it says nothing, this holds MQTT's default. */
struct connack {
    const char *refusal; /* NULL if the connection is accepted */
    bool is_wrong_version;
    bool session_present;
    bool keeps_retained;
    bool has_identifiers; /* a message will carry the identifier of the subscription it matched */
    uint16_t keep_alive;
    uint16_t receive_maximum;
    uint32_t maximum_packet_size;
};

struct server_publish {
    struct publish publish;
    uint16_t id;
    const char *defect; /* NULL, or why the topic or the properties are not valid */
};

struct text client_encode_connect(const struct client_login *login, enum mqtt_version version,
                                  uint16_t keep_alive);
struct text client_encode_subscription(enum packet_type type, uint16_t id,
                                       const struct client_subscription *subscription,
                                       enum mqtt_version version);
struct text client_encode_ping(void);
struct text client_encode_user_property(const char *name, const char *value);

/* `keep_alive` is the one that our CONNECT asked for. */
struct connack client_decode_connack(struct span packet, enum mqtt_version version,
                                     uint16_t keep_alive);

/* The packet may be cut short after its packet id, which is all that an acknowledgement needs.
 * Returns false if it ends before that. */
bool client_decode_publish(struct span packet, enum mqtt_version version,
                           struct server_publish *decoded);

/* Returns the reason code of a PUBACK or a DISCONNECT, or the highest one of a SUBACK. Sets *id to
 * the packet id, or to 0 if there is none. */
uint8_t client_decode_reason(struct span packet, enum mqtt_version version, uint16_t *id);

/* Words for a reason code of 0x80 or more, for a log line. */
const char *client_reason_text(uint8_t reason);

#endif

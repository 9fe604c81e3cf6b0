/* MQTT 3.1, 3.1.1 and 5.0 packets as structs. Rule numbers in this stage are those of 5.0. */
#ifndef CODEC_PACKET_H
#define CODEC_PACKET_H

#include "base/span.h"

enum mqtt_version {
    MQTT_UNKNOWN = 0, /* before the CONNECT */
    MQTT_3_1 = 3,
    MQTT_3_1_1 = 4,
    MQTT_5 = 5,
};

enum packet_type {
    PACKET_CONNECT = 1,
    PACKET_CONNACK,
    PACKET_PUBLISH,
    PACKET_PUBACK,
    PACKET_PUBREC,
    PACKET_PUBREL,
    PACKET_PUBCOMP,
    PACKET_SUBSCRIBE,
    PACKET_SUBACK,
    PACKET_UNSUBSCRIBE,
    PACKET_UNSUBACK,
    PACKET_PINGREQ,
    PACKET_PINGRESP,
    PACKET_DISCONNECT,
    PACKET_AUTH,
};

/* Version 5's reason codes. The encoder translates them for older clients. */
enum reason {
    REASON_SUCCESS = 0x00,
    REASON_NO_MATCHING_SUBSCRIBERS = 0x10,
    REASON_NO_SUBSCRIPTION = 0x11,
    REASON_UNSPECIFIED = 0x80, /* codes from this one up are failures */
    REASON_MALFORMED = 0x81,
    REASON_PROTOCOL_ERROR = 0x82,
    REASON_IMPLEMENTATION_SPECIFIC = 0x83,
    REASON_UNSUPPORTED_VERSION = 0x84,
    REASON_BAD_CLIENT_ID = 0x85,
    REASON_BAD_CREDENTIALS = 0x86,
    REASON_NOT_AUTHORIZED = 0x87,
    REASON_SERVER_UNAVAILABLE = 0x88,
    REASON_SERVER_BUSY = 0x89,
    REASON_SHUTTING_DOWN = 0x8b,
    REASON_BAD_AUTH_METHOD = 0x8c,
    REASON_KEEP_ALIVE_TIMEOUT = 0x8d,
    REASON_TAKEN_OVER = 0x8e,
    REASON_BAD_FILTER = 0x8f,
    REASON_BAD_TOPIC = 0x90,
    REASON_PACKET_ID_IN_USE = 0x91,
    REASON_PACKET_ID_NOT_FOUND = 0x92,
    REASON_RECEIVE_MAXIMUM_EXCEEDED = 0x93,
    REASON_BAD_TOPIC_ALIAS = 0x94,
    REASON_PACKET_TOO_LARGE = 0x95,
    REASON_QUOTA_EXCEEDED = 0x97,
    REASON_ADMINISTRATIVE_ACTION = 0x98,
    REASON_BAD_PAYLOAD_FORMAT = 0x99,
    REASON_USE_ANOTHER_SERVER = 0x9c,
};

enum property_id {
    PROPERTY_PAYLOAD_FORMAT = 0x01,
    PROPERTY_MESSAGE_EXPIRY = 0x02,
    PROPERTY_CONTENT_TYPE = 0x03,
    PROPERTY_RESPONSE_TOPIC = 0x08,
    PROPERTY_CORRELATION_DATA = 0x09,
    PROPERTY_SUBSCRIPTION_ID = 0x0b,
    PROPERTY_SESSION_EXPIRY = 0x11,
    PROPERTY_ASSIGNED_CLIENT_ID = 0x12,
    PROPERTY_SERVER_KEEP_ALIVE = 0x13,
    PROPERTY_AUTH_METHOD = 0x15,
    PROPERTY_AUTH_DATA = 0x16,
    PROPERTY_REQUEST_PROBLEM = 0x17,
    PROPERTY_WILL_DELAY = 0x18,
    PROPERTY_REQUEST_RESPONSE = 0x19,
    PROPERTY_RESPONSE_INFORMATION = 0x1a,
    PROPERTY_SERVER_REFERENCE = 0x1c,
    PROPERTY_REASON_STRING = 0x1f,
    PROPERTY_RECEIVE_MAXIMUM = 0x21,
    PROPERTY_TOPIC_ALIAS_MAXIMUM = 0x22,
    PROPERTY_TOPIC_ALIAS = 0x23,
    PROPERTY_MAXIMUM_QOS = 0x24,
    PROPERTY_RETAIN_AVAILABLE = 0x25,
    PROPERTY_USER = 0x26,
    PROPERTY_MAXIMUM_PACKET_SIZE = 0x27,
    PROPERTY_WILDCARDS_AVAILABLE = 0x28,
    PROPERTY_SUBSCRIPTION_IDS_AVAILABLE = 0x29,
    PROPERTY_SHARED_AVAILABLE = 0x2a,
    PROPERTY_ID_END,
};

/* The bits of a packet's first byte. */
enum {
    PACKET_TYPE_SHIFT = 4,
    PACKET_FLAGS = 0x0f,
    PUBLISH_RETAIN = 0x01,
    PUBLISH_QOS_SHIFT = 1,
    PUBLISH_DUP = 0x08,
};

/* The bits of a CONNECT's flags. */
enum {
    CONNECT_RESERVED = 0x01,
    CONNECT_CLEAN_START = 0x02,
    CONNECT_WILL = 0x04,
    CONNECT_WILL_QOS_SHIFT = 3,
    CONNECT_WILL_RETAIN = 0x20,
    CONNECT_PASSWORD = 0x40,
    CONNECT_USER = 0x80,
};

/* The bits of the byte that follows each filter in a SUBSCRIBE. */
enum {
    SUBSCRIBE_QOS = 0x03,
    SUBSCRIBE_NO_LOCAL = 0x04,
    SUBSCRIBE_RETAIN_AS_PUBLISHED = 0x08,
    SUBSCRIBE_RETAINED_IF_NEW = 0x10,
    SUBSCRIBE_RETAINED_NEVER = 0x20,
};

enum {
    PACKET_MAX_REMAINING = 268435455,
    PACKET_MAX_SIZE = PACKET_MAX_REMAINING + 5,
};

/* The properties that the broker acts on. A number that was not sent is 0. */
struct properties {
    struct span raw;  /* the whole checked list as on the wire, less the length in front */
    uint64_t present; /* bit N is set if the property with id N was sent */
    uint32_t message_expiry;
    uint32_t session_expiry;
    uint32_t will_delay;
    uint32_t subscription_id;
    uint32_t maximum_packet_size;
    uint16_t receive_maximum;
    uint16_t topic_alias_maximum;
    uint16_t topic_alias;
};

static inline bool properties_have(const struct properties *properties, enum property_id id)
{
    return (properties->present >> id & 1) != 0;
}

/* A PUBLISH, or the will in a CONNECT. */
struct publish {
    struct span topic; /* empty when a topic alias stands for it */
    struct span payload;
    struct properties properties;
    uint8_t qos;
    bool retain;
    bool dup;
};

struct connect {
    enum mqtt_version version; /* set even if the rest is bad, so that we can refuse in it */
    struct span client_id;
    struct span user;
    struct span password;
    struct properties properties;
    struct publish will;
    uint16_t keep_alive;
    bool clean_start;
    bool is_bridge; /* another broker, which wants RETAIN kept and its own messages not sent back */
    bool has_user;  /* false for an empty user name too */
    bool has_password;
    bool has_will;
};

/* A SUBSCRIBE or an UNSUBSCRIBE; decode_next_filter walks `filters`. */
struct filter_list {
    struct span filters;
    size_t count;
    uint32_t subscription_id;
};

/* A packet from a client. Its spans point into the bytes that it was decoded from. */
struct packet {
    enum packet_type type;
    struct span bytes;
    uint16_t id;
    uint8_t reason; /* of an acknowledgement or a DISCONNECT */
    union {
        struct connect connect;
        struct publish publish;
        struct filter_list list;
        struct properties properties; /* of an acknowledgement or a DISCONNECT */
    };
};

/* The identifiers of the subscriptions that a message matched. */
struct identifiers {
    uint32_t count;
    uint32_t values[];
};

/* Why a packet is refused, or a connection must end. `rule` is NULL when nothing is wrong. */
struct fault {
    enum reason reason;
    const char *rule;
};

static const struct fault no_fault = {REASON_SUCCESS, NULL};

const char *packet_type_name(enum packet_type type);
const char *mqtt_version_name(enum mqtt_version version); /* "3.1.1"; "" for MQTT_UNKNOWN */

#endif

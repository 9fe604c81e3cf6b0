/* Decodes what a server sends on one connection, and fails the test on any packet that the
 * specification forbids there. So every test that uses a peer checks these rules on
 * every packet. */
#ifndef HARNESS_AUDIT_H
#define HARNESS_AUDIT_H

#include "harness/wire.h"

/* A packet from the server, in scratch memory. */
struct received {
    enum wire_type type;
    size_t size; /* with the fixed header */
    uint16_t id;
    uint8_t code;           /* the reason or return code, or the first of several */
    const char *codes;      /* all those of a SUBACK or UNSUBACK: "00 02 80" */
    const char *properties; /* as in notation.h; "" for none */
    bool session_present;

    const char *topic; /* also when only its alias was sent */
    bool topic_omitted;
    const char *payload; /* with a NUL after it */
    size_t length;
    uint8_t qos;
    bool retain, dup;

    struct received *next;
};

/* What the client asked for in its CONNECT, and what the server has sent since. */
struct audit {
    enum wire_level level;
    size_t maximum_packet_size, receive_maximum, topic_alias_maximum;
    bool wants_no_problems, wants_response_information;

    /* The test also reads and writes the socket itself, so the audit misses some packets. It then
     * leaves out the rules that depend on earlier ones, such as "the CONNACK comes first". */
    bool misses_packets;

    bool greeted, finished;
    const char **aliases;
    size_t in_flight;
    bool *id_in_use; /* by packet id; NULL until the first is used */
};

/* `properties` are those of the CONNECT, or NULL. */
void audit_start(struct audit *audit, enum wire_level level, const struct wire *properties);

/* `body` must have a NUL after it, and last as long as the result. */
struct received *audit_packet(struct audit *audit, uint8_t first_byte, struct wire body);

/* The client has acknowledged this packet id, so the server may use it again. */
void audit_release(struct audit *audit, uint16_t id);

#endif

/* The tests' MQTT client, at any level of MQTT. It reads ahead and sorts what arrives into messages
 * and replies, so a test need not know which of the two comes first. It gives properties as text
 * (notation.h), and it audits every packet (audit.h). It sends nothing unasked, and reads only
 * while the test waits on it. device.h is the same client with reading ahead turned off.
 *
 * Properties given to a peer below level 5 are left out, so that one test serves every level. */
#ifndef HARNESS_PEER_H
#define HARNESS_PEER_H

#include "harness/audit.h"
#include "harness/notation.h"

struct received_queue {
    struct received *first, *last;
    size_t count;
};

struct peer {
    int fd;
    enum wire_level level;
    const char *name;
    const struct received *connack;
    struct received_queue messages, replies;
    bool closed; /* by the server */

    /* While set, sends gather in `output` and never block. Any wait or peer_exchange moves them. */
    bool batching;

    /* While set, the peer reads one packet at a time, and it must be the one that the test waits
     * for. Later bytes stay in the socket, where tcp_ calls can read them. A send to a server
     * that has closed fails the test. */
    bool in_lock_step;

    uint16_t last_id;
    struct wire input, output;
    struct audit audit;
};

/* Wraps a connected socket and sends nothing. */
struct peer *peer_on(int fd, enum wire_level level);

/* Connects and expects to be accepted. A level of 0 means 5 here. */
struct peer *peer_connect(uint16_t port, struct wire_connect connect);

/* The two halves of a handshake, at the peer's level. The second accepts any code. */
void peer_send_connect(struct peer *peer, struct wire_connect connect);
const struct received *peer_await_connack(struct peer *peer);

/* Sends one packet, written as for notation_put_packet. */
void peer_send(struct peer *peer, const char *notation);

/* `reason` is sent at level 5, unless it is 0. */
void peer_send_ack(struct peer *peer, enum wire_type type, uint16_t id, uint8_t reason);

/* Sends a PUBLISH, with a new packet id unless it has one, and returns that id. */
uint16_t peer_send_publish(struct peer *peer, struct wire_message message);

/* Each publishes and goes through the acknowledgements. The first returns the reason code, and the
 * others expect success. */
uint8_t peer_try_publish(struct peer *peer, struct wire_message message);
void peer_publish_message(struct peer *peer, struct wire_message message);
void peer_publish(struct peer *peer, const char *topic, const char *text, uint8_t qos);

/* The first returns the SUBACK's code; the second expects the QoS that it asked for. */
uint8_t peer_try_subscribe(struct peer *peer, const char *filter, uint8_t options,
                           const char *properties);
void peer_subscribe(struct peer *peer, const char *filter, uint8_t options);

/* Returns the UNSUBACK's code, which is 0 below level 5. */
uint8_t peer_unsubscribe(struct peer *peer, const char *filter);

/* Sends what it can and reads what has come, after waiting at most this long for either. */
void peer_exchange(struct peer *peer, int milliseconds);

/* For a peer in lock step: the next packet, whatever it is, neither decoded nor audited. Returns
 * false if the server closed the connection before another packet began. */
bool peer_try_raw_packet(struct peer *peer, struct wire_packet *packet);

/* The next packet that is not a PUBLISH; the first returns NULL if the server closes instead. */
const struct received *peer_try_reply(struct peer *peer);
const struct received *peer_expect_reply(struct peer *peer, enum wire_type type, uint16_t id);

/* The next PUBLISH, not acknowledged. */
const struct received *peer_receive(struct peer *peer);
const struct received *peer_expect(struct peer *peer, const char *topic, const char *text);

/* Goes through the receiver's acknowledgements, and returns the message. */
const struct received *peer_acknowledge(struct peer *peer, const struct received *message);

/* peer_expect, then peer_acknowledge. */
const struct received *peer_take(struct peer *peer, const char *topic, const char *text);

/* A round trip, which fails if another reply comes before the PINGRESP. */
void peer_ping(struct peer *peer);

/* Fails if any packet is waiting, or comes before a round trip ends. Since the broker acknowledges
 * a publish only once every session has it, this proves that an acknowledged one was not sent. */
void peer_expect_quiet(struct peer *peer);

/* Expects a DISCONNECT with this reason at level 5, which it returns, and then the close. */
const struct received *peer_expect_closed(struct peer *peer, uint8_t reason);

/* Sends this DISCONNECT, or a plain one, and waits for the server to close. */
void peer_disconnect_with(struct peer *peer, const char *notation);
void peer_disconnect(struct peer *peer);

/* Closes without a DISCONNECT. It may be called twice. */
void peer_drop(struct peer *peer);

/* The same, but returns only when the server has closed its side too. */
void peer_hang_up(struct peer *peer);

#endif

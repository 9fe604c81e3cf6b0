/* The MQTT client of peer.h in lock step, for tests that care about exact bytes and their order.
 * A device reads only the packet that the test waits for, and fails the test if another comes
 * first. It buffers nothing, so tcp_ calls on its descriptor mix freely with these. It does nothing
 * unasked: no automatic ping or acknowledgement. */
#ifndef HARNESS_DEVICE_H
#define HARNESS_DEVICE_H

#include "harness/wire.h"

struct device {
    int fd;
    bool session_present; /* from the CONNACK */
    struct peer *peer;
};

/* Wraps a connected socket and sends nothing. */
struct device *device_on(int fd);

/* Connects with a clean MQTT 3.1.1 session, or as `connect` says, and expects to be accepted. */
struct device *device_connect(uint16_t port, const char *id);
struct device *device_connect_with(uint16_t port, struct wire_connect connect);

/* Sends a CONNECT and returns the CONNACK's code. */
uint8_t device_handshake(struct device *device, struct wire_connect connect);

/* Sends these bytes in one write, and frees them. */
void device_send(struct device *device, struct wire *wire);
void device_send_hex(struct device *device, const char *hex);
void device_send_ack(struct device *device, enum wire_type type, uint16_t id);

/* Sends a PUBLISH, with a new packet id unless it has one, and returns that id. */
uint16_t device_send_publish(struct device *device, struct wire_message message);

/* Publishes, and goes through the acknowledgements that the QoS calls for. */
void device_publish(struct device *device, const char *topic, const char *text, uint8_t qos);
void device_publish_message(struct device *device, struct wire_message message);

/* Returns the SUBACK's code. */
uint8_t device_subscribe(struct device *device, const char *filter, uint8_t options);
void device_unsubscribe(struct device *device, const char *filter);

/* Returns false if the server closed the connection before another packet began. */
bool device_try_receive(struct device *device, struct wire_packet *packet);

/* Returns the body of the next packet, which must begin with this byte. */
struct wire device_expect(struct device *device, uint8_t first_byte);
void device_expect_hex(struct device *device, const char *hex);

/* At level 5, the reason code must be absent or one of success. */
void device_expect_ack(struct device *device, enum wire_type type, uint16_t id);

/* The next packet must be a PUBLISH. Neither call acknowledges it. */
struct wire_message device_receive_message(struct device *device);
struct wire_message device_expect_message(struct device *device, const char *topic,
                                          const char *text);

/* Goes through the receiver's acknowledgements for a message. */
void device_acknowledge(struct device *device, struct wire_message message);

/* A round trip, which fails if any other packet comes before the PINGRESP. */
void device_ping(struct device *device);

/* Sends DISCONNECT and waits for the server to close. */
void device_disconnect(struct device *device);

#endif

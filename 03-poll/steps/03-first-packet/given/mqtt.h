/* What the sockets' side of the server knows about MQTT. You write these functions in mqtt.c. */
#ifndef MQTT_H
#define MQTT_H

#include "client.h"

/* A packet's type is the upper four bits of its first byte. */
enum packet_type {
    CONNECT = 1,
    CONNACK = 2,
    PUBLISH = 3,
    PUBACK = 4,
    SUBSCRIBE = 8,
    SUBACK = 9,
    UNSUBSCRIBE = 10,
    UNSUBACK = 11,
    PINGREQ = 12,
    PINGRESP = 13,
    DISCONNECT = 14,
};

/* Takes the bytes of one read, and queues any answers with client_send. */
void mqtt_receive(struct client *client, const uint8_t *bytes, size_t length);

#endif

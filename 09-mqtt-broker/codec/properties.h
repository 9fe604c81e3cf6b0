/* MQTT 5 properties (section 2.2.2): which packets may have each one, and which of them the broker
 * forwards to subscribers with a message. No state, no allocation, no system calls. */
#ifndef CODEC_PROPERTIES_H
#define CODEC_PROPERTIES_H

#include "codec/wire.h"

enum property_place {
    IN_CONNECT = 1 << 0,
    IN_WILL = 1 << 1,
    IN_PUBLISH = 1 << 2,
    IN_ACKNOWLEDGEMENT = 1 << 3,
    IN_SUBSCRIBE = 1 << 4,
    IN_UNSUBSCRIBE = 1 << 5,
    IN_DISCONNECT = 1 << 6,
    /* These two come from a server, so only a client reads them. */
    IN_CONNACK = 1 << 7,
    IN_DELIVERY = 1 << 8, /* a server's PUBLISH */
};

/* Reads and checks a property list with its length. Before version 5 there is none to read. */
void properties_read(struct reader *reader, enum mqtt_version version, enum property_place place,
                     struct properties *properties);

/* The value of a numeric property, or `absent` if the list lacks it. A delivery may have several
 * subscription identifiers, and then this gives the highest. */
uint32_t properties_number(const struct properties *properties, enum property_id id,
                           uint32_t absent);

/* Whether all of a message's properties go to its subscribers as they are. */
bool properties_all_travel(const struct properties *properties);

/* Copies the properties that go to subscribers, in order, to `out`. It must have room for all of
 * properties->raw. */
struct span properties_copy_travelling(const struct properties *properties, uint8_t *out);

#endif

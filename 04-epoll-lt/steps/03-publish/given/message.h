/* One message, as the broker passes it around. */
#ifndef MESSAGE_H
#define MESSAGE_H

#include "fields.h"

struct message {
    char topic[TEXT_SIZE];
    const uint8_t *payload; /* it points into the packet, and lasts only as long as that does */
    size_t length;

    /* The rest is for stage 09. */
    uint8_t qos;
    bool retain, dup;
    uint16_t id;
    struct message *next;
};

/* For a message that must outlive its packet. The copy has its own payload, and `next` is NULL.
 * One call of free releases all of it. */
struct message *message_copy(const struct message *message);

#endif

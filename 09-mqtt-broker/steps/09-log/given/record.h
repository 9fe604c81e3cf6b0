/* What the log's records say, and their form as bytes. */
#ifndef RECORD_H
#define RECORD_H

#include "message.h"

enum record_type {
    RECORD_PUBLISH = 1, /* the others are for step 09.11 */
    RECORD_OPEN,        /* a kept session was made */
    RECORD_DISCARD,     /* a kept session was thrown away */
    RECORD_SUBSCRIBE,   /* `number` is the QoS */
    RECORD_UNSUBSCRIBE,
    RECORD_PUBACK, /* `number` is the packet id */
};

struct record {
    enum record_type type;
    struct message message; /* for RECORD_PUBLISH; the fields below are for the other types */
    char id[TEXT_SIZE], filter[TEXT_SIZE];
    uint16_t number;
};

/* Each returns the bytes of a record, for store_append. `id` is the session's client id.
 * Pass "" and 0 where a type has no filter or no number. */
struct buffer record_publish(const struct message *message);
struct buffer record_change(enum record_type type, const char *id, const char *filter,
                            uint16_t number);

/* Decodes one. A message's payload points into the reader's bytes. */
struct record record_read(struct reader *reader);

#endif

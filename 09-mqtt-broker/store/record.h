/* One change to the broker's state, and its bytes (notes/store.md, "Format"). There are no system
 * calls and no shared state here, so any thread may use buffers and decoders of its own.
 *
 * A function that checks a record returns NULL if it is sound, or else says what is wrong. */
#ifndef STORE_RECORD_H
#define STORE_RECORD_H

#include "base/steady_clock.h"
#include "store/store.h"

/* The values are part of the format. On the right is what `key` and `number` hold. */
enum record_type {
    RECORD_QUEUE = 1,       /* the queue; when its client was last seen */
    RECORD_END_QUEUE = 2,   /* the queue */
    RECORD_SUBSCRIBE = 3,   /* the queue */
    RECORD_UNSUBSCRIBE = 4, /* the queue */
    RECORD_PUBLISH = 5,     /* nothing */
    RECORD_SENT = 6,        /* the queue; the end of its sent entries */
    RECORD_RECEIVED = 7,    /* the queue; the entry */
    RECORD_REMOVE = 8,      /* the queue; the entry */
    RECORD_RELEASE = 9,     /* the queue; the received QoS 2 id */
    RECORD_RETAIN = 10,     /* nothing */
    RECORD_WILL = 11,       /* the will; when it is due */
    RECORD_END_WILL = 12,   /* the will */
    RECORD_REMOVE_RUN = 13, /* the queue; the first entry */
    /* A publish whose message is in an earlier record of the same file. `key` is the message's
     * size, and `number` is how many bytes before this record that one starts. */
    RECORD_REPUBLISH = 14,
    RECORD_CLOCK = 15,   /* the steady clock; the date at the same moment */
    RECORD_ENQUEUE = 16, /* nothing; it is the usual publish, which only adds entries */
};

enum {
    RECORD_HEAD_BYTES = 12, /* the body's length, the body's checksum, the head's checksum */
    RECORD_QOS_BITS = 3,
    RECORD_RETAIN_BIT = 4,
    RECORD_SENT_BIT = 8, /* in an entry's flags only */
};

struct record {
    enum record_type type;
    uint64_t key;
    uint64_t number;
    union {
        const struct store_queue *queue;
        const struct store_subscription *subscription; /* RECORD_UNSUBSCRIBE: only its filter */
        const struct store_publish *publish;           /* RECORD_REPUBLISH: all but its message */
        const struct message_content *message;         /* RECORD_RETAIN and RECORD_WILL */
        uint32_t run_length;
    };
};

/* Whole records, one after another. Starts from zeroed memory; free `data`. */
struct record_buffer {
    uint8_t *data;
    size_t length;
    size_t capacity;
};

/* Holds what a decoded record points to, until the next is decoded. Starts from zeroed memory. */
struct record_decoder {
    struct store_queue queue;
    struct store_subscription subscription;
    struct store_publish publish;
    struct store_entry *entries;
    size_t entry_capacity;
    uint32_t *identifiers;
    size_t identifier_capacity;
};

static inline size_t record_message_size(const struct message_content *message)
{
    return message->topic.length + message->properties.length + message->payload.length;
}

/* Whether `publish` is the member of the record's union that is in use. */
static inline bool record_is_publish(const struct record *record)
{
    return record->type == RECORD_PUBLISH || record->type == RECORD_ENQUEUE ||
           record->type == RECORD_REPUBLISH;
}

/* The type of the sound record that starts here. Every type is a number of one byte. */
static inline enum record_type record_type_at(const uint8_t *head)
{
    return (enum record_type)head[RECORD_HEAD_BYTES];
}

struct record record_for_clock(struct clock_mark mark);
struct record record_for_queue(const struct store_queue *queue);

/* `distance` is how many bytes earlier a record with the same message starts, or 0 if none does. */
struct record record_for_publish(const struct store_publish *publish, uint64_t distance);

/* Adds the record, with its checksums left blank for record_seal. */
void record_encode(struct record_buffer *buffer, const struct record *record);

/* Fills in the checksums of records that are about to be written at this place. */
void record_seal(struct record_buffer *buffer, uint64_t file_number, uint64_t offset);

/* The size, head included, of the record that starts here. It does not check the head. */
size_t record_size(const uint8_t *head);

/* Checks the checksums of the record at `offset` of a file. Sets *size to the record's size if its
 * head is sound and it lies within the file, and otherwise to 0. */
const char *record_verify(struct span file, uint64_t file_number, size_t offset, size_t *size);

/* Checks and decodes a record, head included. The record's spans point into `bytes`. */
const char *record_decode(struct record_decoder *decoder, struct span bytes, struct record *record);
void record_decoder_free(struct record_decoder *decoder);

/* These read one part of a record again, after record_decode has found it sound. */
struct message_content record_read_message(const uint8_t *head);
struct store_queue record_read_queue(const uint8_t *head);
struct store_subscription record_read_subscription(const uint8_t *head);

#endif

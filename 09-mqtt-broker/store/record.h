/* One change to the broker's state, and its bytes (notes/store.md, "Format"). No system calls and
 * no shared state: any thread may use its own buffers and decoders. */
#ifndef STORE_RECORD_H
#define STORE_RECORD_H

#include "store/store.h"

/* The values are part of the format. On the right: what `key` and `number` hold. */
enum record_type {
    RECORD_QUEUE = 1,       /* the queue */
    RECORD_END_QUEUE = 2,   /* the queue */
    RECORD_SUBSCRIBE = 3,   /* the queue */
    RECORD_UNSUBSCRIBE = 4, /* the queue */
    RECORD_PUBLISH = 5,     /* nothing */
    RECORD_SENT = 6,        /* the queue; the end of its sent entries */
    RECORD_RECEIVED = 7,    /* the queue; the entry */
    RECORD_REMOVE = 8,      /* the queue; the entry */
    RECORD_RELEASE = 9,     /* the queue; the inbound packet id */
    RECORD_RETAIN = 10,     /* nothing */
    RECORD_WILL = 11,       /* the session; when the will is due */
    RECORD_END_WILL = 12,   /* the session */
};

enum {
    RECORD_HEAD_BYTES = 12, /* the body's length, the body's checksum, the head's checksum */
    RECORD_QOS_BITS = 3,
    RECORD_RETAIN_BIT = 4,
};

struct record {
    enum record_type type;
    uint64_t key;
    uint64_t number;
    union {
        const struct store_queue *queue;
        const struct store_subscription *subscription; /* RECORD_UNSUBSCRIBE: only its filter */
        const struct store_publish *publish;
        const struct message_content *message; /* RECORD_RETAIN and RECORD_WILL */
    };
};

/* Whole records, one after another. Starts from zeroed memory; free `data`. */
struct record_buffer {
    uint8_t *data;
    size_t length;
    size_t capacity;
};

/* What a decoded record points to, until the next one. Starts from zeroed memory. */
struct record_decoder {
    struct store_queue queue;
    struct store_subscription subscription;
    struct store_publish publish;
    struct store_entry *entries;
    size_t entry_capacity;
    uint32_t *identifiers;
    size_t identifier_capacity;
};

/* Adds the record, with its checksums left blank for record_seal. */
void record_encode(struct record_buffer *buffer, const struct record *record);

/* Fills in the checksums of records that are about to be written at this place. */
void record_seal(struct record_buffer *buffer, uint64_t file_number, uint64_t offset);

/* The size, head included, of the record that starts here. Trusts the head. */
size_t record_size(const uint8_t *head);

/* Judges the record at `offset` of a file by its checksums. Sets *size to the record's size if
 * its head is sound and it lies within the file, and otherwise to 0. */
const char *record_verify(struct span file, uint64_t file_number, size_t offset, size_t *size);

/* Judges and decodes a record, head included. The record's spans point into `bytes`. */
const char *record_decode(struct record_decoder *decoder, struct span bytes, struct record *record);
void record_decoder_free(struct record_decoder *decoder);

#endif

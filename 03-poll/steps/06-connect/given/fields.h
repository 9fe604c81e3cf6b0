/* The fields of which packets are made: bytes, two-byte numbers and strings. */
#ifndef FIELDS_H
#define FIELDS_H

#include "buffer.h"

#include <stdbool.h>

enum {
    TEXT_SIZE = 256 /* an id, a topic or a filter has at most 255 bytes here, and then a NUL */
};

/* The part of a packet that has not been read yet. A read that goes past its end sets `failed`, and
 * gives zero or an empty string. So you can read several fields, and then test `failed` once. */
struct reader {
    const uint8_t *bytes;
    size_t length;
    bool failed;
};

uint8_t read_byte(struct reader *reader);
uint16_t read_u16(struct reader *reader);

/* Reads a two-byte length, and returns a reader of that many following bytes. */
struct reader read_block(struct reader *reader);

/* Reads a block as a C string. It also fails if the string is too long or holds a NUL. */
void read_text(struct reader *reader, char text[TEXT_SIZE]);

/* Each appends the field that its namesake above reads. */
void put_byte(struct buffer *buffer, uint8_t value);
void put_u16(struct buffer *buffer, uint16_t value);
void put_text(struct buffer *buffer, const char *text);

#endif

/* A queue of bytes that grows as needed. A buffer that is all zeroes is empty and ready for use. */
#ifndef BUFFER_H
#define BUFFER_H

#include <stddef.h>
#include <stdint.h>

struct buffer {
    uint8_t *bytes; /* the first byte of the queue; any call below may move or free it */
    size_t length;

    uint8_t *memory; /* these two are for buffer.c alone */
    size_t room;
};

/* Copies bytes to the back of the queue. */
void buffer_append(struct buffer *buffer, const void *bytes, size_t length);

/* Removes bytes from the front. There must be that many. */
void buffer_consume(struct buffer *buffer, size_t length);

/* Removes all of them. An empty buffer holds no memory, so this is also how to free one. */
void buffer_clear(struct buffer *buffer);

#endif

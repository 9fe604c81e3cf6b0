/* The queue slides along its block of memory, and moves to a new block when it reaches the end. */
#include "buffer.h"

#include "memory.h"

#include <stdlib.h>
#include <string.h>

/* Taking twice what is needed keeps moves rare, however the queue grows. */
static void move_to_new_block(struct buffer *buffer, size_t needed)
{
    uint8_t *memory = allocate(2 * needed);
    if (buffer->length > 0)
        memcpy(memory, buffer->bytes, buffer->length);
    free(buffer->memory);
    buffer->bytes = buffer->memory = memory;
    buffer->room = 2 * needed - buffer->length;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t length)
{
    if (length == 0)
        return;
    if (length > buffer->room)
        move_to_new_block(buffer, buffer->length + length);
    memcpy(buffer->bytes + buffer->length, bytes, length);
    buffer->length += length;
    buffer->room -= length;
}

void buffer_consume(struct buffer *buffer, size_t length)
{
    if (length == buffer->length) {
        buffer_clear(buffer);
        return;
    }
    buffer->bytes += length;
    buffer->length -= length;
}

void buffer_clear(struct buffer *buffer)
{
    free(buffer->memory);
    *buffer = (struct buffer){0};
}

/* Every read goes through `take`, so that one test keeps them all inside the packet. */
#include "fields.h"

#include <string.h>

static struct reader take(struct reader *reader, size_t length)
{
    if (length > reader->length) {
        reader->failed = true;
        length = 0;
    }
    struct reader taken = {reader->bytes, length, reader->failed};
    reader->bytes += length;
    reader->length -= length;
    return taken;
}

uint8_t read_byte(struct reader *reader)
{
    struct reader taken = take(reader, 1);
    return taken.failed ? 0 : taken.bytes[0];
}

uint16_t read_u16(struct reader *reader)
{
    uint8_t high = read_byte(reader);
    return (uint16_t)(high << 8 | read_byte(reader));
}

struct reader read_block(struct reader *reader)
{
    return take(reader, read_u16(reader));
}

void read_text(struct reader *reader, char text[TEXT_SIZE])
{
    struct reader block = read_block(reader);
    if (block.length >= TEXT_SIZE || memchr(block.bytes, '\0', block.length) != NULL) {
        reader->failed = true;
        block.length = 0;
    }
    memcpy(text, block.bytes, block.length);
    text[block.length] = '\0';
}

void put_byte(struct buffer *buffer, uint8_t value)
{
    buffer_append(buffer, &value, 1);
}

void put_u16(struct buffer *buffer, uint16_t value)
{
    put_byte(buffer, (uint8_t)(value >> 8));
    put_byte(buffer, (uint8_t)value);
}

void put_text(struct buffer *buffer, const char *text)
{
    put_u16(buffer, (uint16_t)strlen(text));
    buffer_append(buffer, text, strlen(text));
}

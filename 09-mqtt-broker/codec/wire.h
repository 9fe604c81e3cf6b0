/* MQTT's primitive types on the wire (section 1.5), for the decoder and the encoder. */
#ifndef CODEC_WIRE_H
#define CODEC_WIRE_H

#include "codec/packet.h"
#include "codec/topic.h"

enum {
    VARINT_MAX_SIZE = 4,
    VARINT_MORE = 0x80,
    VARINT_DIGIT = 0x7f,
    VARINT_DIGIT_BITS = 7,
};

/* A reader remembers its first fault and throws away the rest of its input, so every later read
 * gives zero. A decoder can therefore read field after field, and check for a fault at the end. */
struct reader {
    struct span rest;
    struct fault fault;
};

/* Does nothing if `rule` is NULL, so it can be given a check's result directly. */
static inline void reader_fail(struct reader *reader, enum reason reason, const char *rule)
{
    if (rule == NULL)
        return;
    if (reader->fault.rule == NULL)
        reader->fault = (struct fault){reason, rule};
    reader->rest.length = 0;
}

static inline struct span read_bytes(struct reader *reader, size_t count)
{
    if (count > reader->rest.length) {
        reader_fail(reader, REASON_MALFORMED, "a field runs past the end of its packet");
        count = 0;
    }
    const struct span bytes = {reader->rest.data, count};
    reader->rest = span_after(reader->rest, count);
    return bytes;
}

static inline uint8_t read_u8(struct reader *reader)
{
    const struct span byte = read_bytes(reader, 1);
    return byte.length > 0 ? byte.data[0] : 0;
}

static inline uint16_t read_u16(struct reader *reader)
{
    const struct span bytes = read_bytes(reader, 2);
    return (uint16_t)(bytes.length > 0 ? bytes.data[0] << 8 | bytes.data[1] : 0);
}

static inline uint32_t read_u32(struct reader *reader)
{
    const uint32_t high = read_u16(reader);
    return high << 16 | read_u16(reader);
}

/* A variable byte integer has seven bits in each byte, lowest first. A byte's top bit says that
 * another follows. */
static inline uint32_t read_varint(struct reader *reader)
{
    uint32_t value = 0;
    for (unsigned i = 0; i < VARINT_MAX_SIZE; i++) {
        const uint8_t byte = read_u8(reader);
        if (byte == 0 && i > 0)
            break;
        value |= (uint32_t)(byte & VARINT_DIGIT) << (VARINT_DIGIT_BITS * i);
        if ((byte & VARINT_MORE) == 0)
            return value;
    }
    reader_fail(reader, REASON_MALFORMED, "a length must use the fewest bytes [MQTT-1.5.5-1]");
    return 0;
}

static inline struct span read_binary(struct reader *reader)
{
    return read_bytes(reader, read_u16(reader));
}

static inline struct span read_string(struct reader *reader)
{
    const struct span string = read_binary(reader);
    reader_fail(reader, REASON_MALFORMED, topic_check_text(string));
    return string;
}

/* Each write_ function moves *out past what it wrote. The caller must have made room. */

static inline void write_u8(uint8_t **out, uint32_t value)
{
    *(*out)++ = (uint8_t)value;
}

static inline void write_u16(uint8_t **out, uint32_t value)
{
    write_u8(out, value >> 8);
    write_u8(out, value);
}

static inline void write_u32(uint8_t **out, uint32_t value)
{
    write_u16(out, value >> 16);
    write_u16(out, value);
}

static inline void write_varint(uint8_t **out, size_t value)
{
    for (; value > VARINT_DIGIT; value >>= VARINT_DIGIT_BITS)
        write_u8(out, (uint32_t)value | VARINT_MORE);
    write_u8(out, (uint32_t)value);
}

static inline void write_string(uint8_t **out, struct span string)
{
    write_u16(out, (uint32_t)string.length);
    span_copy(out, string);
}

static inline size_t varint_size(size_t value)
{
    size_t size = 1;
    for (; value > VARINT_DIGIT; value >>= VARINT_DIGIT_BITS)
        size++;
    return size;
}

#endif
